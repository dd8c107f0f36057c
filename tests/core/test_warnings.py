import numpy as np
import pytest
import reference
from sklearn.datasets import load_digits, load_wine

from spark_fcm.sklearn import FCM

BLOBS = reference.blobs(3000, 4, 3, spread=10)[0]
NOISE = np.random.default_rng(0).normal(size=(2000, 20))


def warnings(x, k, **settings):
    return " ".join(FCM(k, **settings).fit(x).summary_.warnings)


@pytest.mark.parametrize(("n", "p", "k"), [(60, 1, 2), (200, 2, 3), (3000, 8, 12), (900, 100, 5)])
def test_clean_data_gets_none(n, p, k):
    assert warnings(reference.blobs(n, p, k, spread=20, seed=3)[0], k) == ""


def test_a_column_that_separates_the_clusters_is_not_said_to_dominate():
    x = np.random.default_rng(0).normal(size=(900, 3))
    x[:, 0] += 50 * (np.arange(900) % 3)
    assert warnings(x, 3) == ""


def test_too_few_passes():
    assert "did not converge in 2 passes" in warnings(NOISE, 3, solver="classic", max_iter=2)


@pytest.mark.parametrize("x", [NOISE, NOISE[:, :2], np.random.default_rng(0).random((2000, 5))])
def test_data_without_clusters(x):
    assert "no better than a copy with each column shuffled" in warnings(x, 4)


def test_surplus_clusters():
    assert "k=5 looks too high" in (said := warnings(BLOBS, 5))
    assert "Try k=3" in said


def test_a_given_m_that_merges_the_centres():
    assert "At m=2" in (said := warnings(load_digits().data, 10, m=2))
    assert "have merged" in said


def test_one_dominant_column():
    assert "Column 'x12' dominates" in warnings(load_wine().data, 3)


def test_a_cluster_of_outliers():
    assert "only a handful of outliers (2 of 3,002 rows)" in warnings(
        np.vstack([BLOBS, [[900] * 4, [905] * 4]]), 4
    )
