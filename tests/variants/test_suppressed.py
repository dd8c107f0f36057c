import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from reference import IRIS, IRIS_CENTERS
from sklearn.cluster import KMeans

from spark_fcm.sklearn import FCM


@pytest.mark.parametrize("share", [0, 1e-9])
def test_no_suppression_is_plain_fcm(share):
    assert_allclose(FCM(3, suppression=share).fit(IRIS).cluster_centers_, IRIS_CENTERS, atol=1e-5)


@pytest.mark.parametrize("solver", ["classic", "accelerated"])
def test_full_suppression_is_k_means(solver):
    start = IRIS[[0, 50, 100]]
    ours = FCM(3, suppression=1, initial_centers=start, solver=solver).fit(IRIS)
    theirs = KMeans(3, init=start, n_init=1, tol=0).fit(IRIS)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.objective_ == pytest.approx(theirs.inertia_)
    assert_array_equal(ours.predict_proba(IRIS), np.eye(3)[theirs.labels_])


def test_in_between_it_is_a_fixed_point_of_the_published_rule():
    model = FCM(3, 1.8, suppression=0.3).fit(IRIS)
    plain = reference.memberships(IRIS, model.cluster_centers_ + 1e-12, 1.8)
    u = 0.7 * plain + 0.3 * np.eye(3)[plain.argmax(axis=1)]
    assert_allclose(model.predict_proba(IRIS), u, atol=1e-9)
    pull = u**1.8
    assert_allclose(model.cluster_centers_, pull.T @ IRIS / pull.sum(axis=0)[:, None], atol=1e-5)


def test_takes_fewer_classic_passes_on_overlapping_data():
    def passes(share):
        draws = (reference.blobs(2000, 8, 4, spread=1.0, seed=seed)[0] for seed in range(5))
        return np.array(
            [FCM(4, 2, solver="classic", suppression=share).fit(x).n_iter_ for x in draws]
        )

    assert (passes(0.5) < passes(0)).all()
