"""The solvers against the textbook. A small `sample_size` makes them take passes over all rows."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from reference import IRIS, IRIS_CENTERS

from spark_fcm.sklearn import FCM


@pytest.mark.parametrize(("tol", "within"), [(1e-6, 1e-4), (1e-12, 5e-6)])
def test_iris_centres_are_the_published_ones(tol, within):
    fitted = FCM(3, tol=tol).fit(IRIS)
    assert_allclose(fitted.cluster_centers_, IRIS_CENTERS, atol=within, rtol=0)
    assert fitted.objective_ == pytest.approx(60.50571, abs=1e-5)
    assert fitted.summary_.cluster_sizes == [50, 60, 40]
    assert (fitted.m_, fitted.summary_.warnings) == (2, [])


def test_six_points_match_octave():
    x = [[2, 12], [4, 9], [7, 13], [11, 5], [12, 7], [14, 4]]
    centers = FCM(2).fit(x).cluster_centers_
    assert_allclose(centers, [[4.2023, 11.2805], [12.2859, 5.3691]], atol=1e-4)


@pytest.mark.parametrize("m", [1.3, 1.5, 2.0, 3.7])
def test_classic_takes_the_textbook_steps(m):
    x, _, _ = reference.blobs(3000, 5, 4, spread=2)
    w = np.random.default_rng(1).uniform(0.1, 3, len(x))
    centers, costs = x[:4] + 0.1, []
    fitted = FCM(4, m, solver="classic", initial_centers=centers, max_iter=8, tol=0)
    fitted.fit(x, sample_weight=w)
    for _ in range(8):
        centers, cost = reference.step(x, centers, m, w)
        costs.append(cost)
    assert_allclose(fitted.summary_.objective_history, costs, rtol=1e-11)
    assert_allclose(fitted.cluster_centers_, centers, atol=1e-9)
    assert_allclose(fitted.predict_proba(x), reference.memberships(x, centers, m), atol=1e-9)


def hard_data(kind, n=200_000):
    rng = np.random.default_rng(5)
    shares = 0.4 ** np.arange(8)
    if kind == "log-normal":
        return rng.lognormal(size=(n, 4)), None
    spread = {"separated": 6, "unequal": 3}.get(kind, 1.5)
    x = reference.blobs(n, 6, 8, spread, 5, shares / shares.sum() if kind == "unequal" else None)[0]
    return x, rng.pareto(0.8, n) if kind == "skewed weights" else None


@pytest.mark.parametrize(
    ("kind", "in_order", "most"),
    [
        ("separated", False, 8),
        ("overlapping", False, 8),
        ("overlapping", True, 8),
        ("log-normal", False, 8),
        ("log-normal", True, 8),
        ("unequal", False, 15),
        ("skewed weights", False, 15),
    ],
)
def test_accelerated_reaches_the_textbook_solution_in_few_passes(kind, in_order, most):
    x, w = hard_data(kind)
    x = x[np.argsort(x[:, 0])] if in_order else x
    fitted = FCM(8).fit(x, sample_weight=w)
    assert fitted.summary_.converged
    assert fitted.summary_.num_passes <= most
    assert reference.gain(x, fitted.cluster_centers_, fitted.m_, w) < 1e-6
    assert (np.diff(fitted.summary_.objective_history) <= 0).all()


def test_the_reported_cost_and_sizes_belong_to_the_reported_centres():
    x, _, _ = reference.blobs(20_000, 4, 5, spread=2)
    fitted = FCM(5, sample_size=2000).fit(x)
    cost = reference.step(x, fitted.cluster_centers_, fitted.m_)[1]
    assert fitted.objective_ == pytest.approx(cost, rel=1e-10)
    assert fitted.score(x) == pytest.approx(-cost, rel=1e-10)
    labels = reference.distances(x, fitted.cluster_centers_).argmin(axis=1)
    assert fitted.summary_.cluster_sizes == np.bincount(labels).tolist()


@pytest.mark.parametrize("solver", ["classic", "accelerated"])
@pytest.mark.parametrize("sample_size", [40, 600])
def test_the_centre_rule_stops_when_the_centres_stand_still(solver, sample_size):
    x, _, _ = reference.blobs(4000, 3, 3, spread=2)
    settings = {"solver": solver, "sample_size": sample_size, "max_iter": 300}
    centers = FCM(3, 2, stop_rule="centers", tol=1e-8, **settings).fit(x).cluster_centers_
    assert_allclose(reference.step(x, centers)[0], centers, atol=1e-6)


def test_a_rare_distant_cluster_is_found():
    x, _, _ = reference.blobs(300_000, 4, 3, spread=4)
    x[::10_000] += 150
    assert min(FCM(4).fit(x).summary_.cluster_sizes) == 30


def test_a_warm_start_keeps_the_numbering_and_takes_no_more_passes():
    x, _, _ = reference.blobs(60_000, 4, 5, spread=3)
    earlier = FCM(5, initial_centers=FCM(5).fit(x).cluster_centers_[::-1]).fit(x)
    warm, cold = FCM(warm_start=earlier).fit(x + 0.3), FCM(5).fit(x + 0.3)
    assert_allclose(warm.cluster_centers_, earlier.cluster_centers_ + 0.3, atol=0.01)
    assert warm.summary_.num_passes <= cold.summary_.num_passes


def test_missing_cells_are_left_out_of_the_distances_and_the_sums():
    x, _, _ = reference.blobs(3000, 5, 3, spread=3)
    x[:, 1:][np.random.default_rng(2).random((3000, 4)) < 0.2] = np.nan
    for sample_size in (None, 600):
        fitted = FCM(3, 2, tol=1e-12, sample_size=sample_size).fit(x)
        centers = reference.solve(x, fitted.cluster_centers_, steps=40)[0]
        assert_allclose(fitted.cluster_centers_, centers, atol=1e-5)
    assert_allclose(fitted.predict_proba(x), reference.memberships(x, centers), atol=1e-5)
    assert fitted.summary_.row_counts["incomplete"] == np.isnan(x).any(axis=1).sum()
