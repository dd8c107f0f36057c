import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import accuracy, shells
from sklearn.datasets import make_blobs, make_circles, make_moons

from spark_fcm.sklearn import FCM

SHAPES = {
    "circles": make_circles(600, noise=0.05, factor=0.5, random_state=0),
    "noisy circles": make_circles(1500, noise=0.08, factor=0.5, random_state=0),
    "moons": make_moons(600, noise=0.08, random_state=0),
    "few moons": make_moons(100, noise=0.05, random_state=0),
    "uneven moons": make_moons((900, 100), noise=0.06, random_state=0),
    "three rings": shells(1200, 3, 2),
    "nested spheres": shells(4000, 2, 3, seed=2),
}


@pytest.mark.parametrize("name", SHAPES)
def test_separates_what_no_straight_boundary_does(name):
    x, truth = SHAPES[name]
    k = len(set(truth))
    assert accuracy(truth, FCM(k, algorithm="kernel").fit_predict(x)) >= 0.98
    assert accuracy(truth, FCM(k).fit_predict(x)) < 0.8


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_bandwidth_follows_the_scale(scale):
    x, truth = SHAPES["moons"]
    unit, scaled = (FCM(algorithm="kernel").fit(rows) for rows in (x, (x + 50) * scale))
    assert accuracy(truth, scaled.labels_) >= 0.98
    bandwidth = unit.summary_.details["bandwidth"] * scale
    assert scaled.summary_.details["bandwidth"] == pytest.approx(bandwidth)


def test_a_set_bandwidth_is_used():
    x, truth = SHAPES["circles"]
    narrow, wide = (FCM(algorithm="kernel", bandwidth=width).fit(x) for width in (0.06, 5))
    assert narrow.summary_.details["bandwidth"] == 0.06
    assert accuracy(truth, narrow.labels_) >= 0.98
    assert accuracy(truth, wide.labels_) < 0.6  # so wide a kernel is linear


def test_scores_new_rows_and_ranks_those_off_every_shape():
    model = FCM(algorithm="kernel").fit(SHAPES["circles"][0])
    x, truth = make_circles(200, noise=0.05, factor=0.5, random_state=1)
    assert accuracy(truth, model.predict(x)) >= 0.98
    between, outside = model.anomaly_score([[0, 0], [3, 3]])
    assert min(between, outside) > np.quantile(model.anomaly_score(x), 0.95)


def test_a_centre_is_the_mean_of_its_members():
    x = SHAPES["moons"][0]
    model = FCM(algorithm="kernel").fit(x)
    pull = model.predict_proba(x) ** model.m_
    assert_allclose(model.cluster_centers_, pull.T @ x / pull.sum(axis=0)[:, None])


def test_too_few_clusters_do_not_look_perfect():
    x, _ = make_blobs(300, 6, centers=5, random_state=1)
    assert FCM(algorithm="kernel", num_landmarks=50).select_k(x, [2, 3, 5, 6]).best_k == 5
