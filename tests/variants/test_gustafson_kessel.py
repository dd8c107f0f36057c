import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import IRIS
from shapes import accuracy, ellipses, farthest_apart

from spark_fcm.sklearn import FCM


def gk(k, **settings):
    return FCM(k, distance_measure="mahalanobis", **settings)


def test_six_points_as_in_octaves_fuzzy_logic_toolkit():
    x = [(2, 12), (4, 9), (7, 13), (11, 5), (12, 7), (14, 4)]
    assert_allclose(
        gk(2).fit(x).cluster_centers_, [(4.2228, 11.3276), (12.2661, 5.3877)], atol=6e-5
    )


def test_is_a_fixed_point_of_the_published_equations():
    model = gk(3, m=2).fit(IRIS)
    pulls, d = model.predict_proba(IRIS).T ** 2, []
    for center, pull in zip(model.cluster_centers_, pulls, strict=True):
        assert_allclose(center, pull @ IRIS / pull.sum(), atol=1e-4)
        shape = np.cov(IRIS.T, aweights=pull, bias=True)
        metric = np.linalg.det(shape) ** (1 / 4) * np.linalg.inv(shape)
        d.append(((IRIS - center) @ metric * (IRIS - center)).sum(axis=1))
    assert_allclose(model.transform(IRIS).T ** 2, d, rtol=1e-3)


@pytest.mark.parametrize(("k", "p", "length"), [(2, 2, 10), (2, 2, 50), (4, 2, 30), (3, 6, 20)])
def test_separates_long_parallel_ellipses(k, p, length):
    x, truth = ellipses(300 * k, k, p, length)
    assert accuracy(truth, gk(k).fit_predict(x)) >= 0.98
    assert accuracy(truth, FCM(k).fit_predict(x)) < 0.7


def test_constant_and_collinear_columns_change_nothing():
    def widened(x):
        return np.column_stack([np.full(len(x), 0.1), x, 2 * x[:, 0] - x[:, 1] + 3, x[:, 1]])

    x, _ = ellipses(400, 2, 2)
    narrow, wide = gk(2).fit(x), gk(2).fit(widened(x))
    assert farthest_apart(wide.cluster_centers_, widened(narrow.cluster_centers_)) < 1e-4
    assert accuracy(narrow.labels_, wide.labels_) == 1


def test_a_cluster_may_be_flat():
    x, truth = ellipses(400, 2, 2)
    x[truth == 0] = np.outer(np.linspace(-30, 30, 200), [1, 2]) + np.array([200, 0])
    assert accuracy(truth, gk(2).fit_predict(x)) == 1


def test_the_columns_units_do_not_matter():
    x, _ = ellipses(400, 2, 3)
    units = np.array([1e6, 1, 1e-5])
    plain, scaled = gk(2).fit(x), gk(2).fit(x * units)
    assert farthest_apart(scaled.cluster_centers_ / units, plain.cluster_centers_) < 1e-3


def test_k_is_chosen_by_the_clusters_own_shapes():
    assert gk(2).select_k(ellipses(450, 3, 2)[0], [2, 3, 6]).best_k == 3
