"""Starts, m and scaling: what a user who sets only k gets."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from reference import IRIS, IRIS_CENTERS
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score

from spark_fcm.sklearn import FCM


def grid_of_blobs(side, rows_each, seed):
    rng = np.random.default_rng(seed)
    centers = 6.0 * np.indices((side, side)).reshape(2, -1).T + rng.uniform(-1, 1, (side**2, 2))
    x = np.repeat(centers, rows_each, axis=0)
    return x + rng.normal(size=x.shape), centers


def missed(true_centers, found):
    return len(true_centers) - len(set(reference.distances(found, true_centers).argmin(axis=1)))


@pytest.mark.parametrize("seed", range(3))
def test_each_of_many_clusters_gets_a_centre(seed):
    x, centers = grid_of_blobs(7, 80, seed)
    assert missed(centers, FCM(49, random_state=seed).fit(x).cluster_centers_) == 0


@pytest.mark.parametrize("seed", range(3))
def test_small_clusters_beside_large_ones_get_centres(seed):
    x, centers = grid_of_blobs(3, [2000] * 3 + [100] * 6, seed)
    x += np.repeat(centers, [2000] * 3 + [100] * 6, axis=0)
    assert missed(2 * centers, FCM(9, random_state=seed).fit(x).cluster_centers_) == 0


@pytest.mark.parametrize("mode", ["fcm++", "density", "random", "random-membership"])
@pytest.mark.parametrize("seed", [1, 2])
def test_every_start_gives_the_same_numbered_solution(mode, seed):
    fitted = FCM(3, init_mode=mode, random_state=seed).fit(IRIS)
    assert_allclose(fitted.cluster_centers_, IRIS_CENTERS, atol=1e-4)


def test_more_restarts_keep_the_best():
    x, _ = grid_of_blobs(4, 40, 0)
    one, many = (FCM(16, 2, init_mode="random", num_restarts=n).fit(x) for n in (1, 12))
    assert many.objective_ < 0.95 * one.objective_


def test_given_centres_keep_their_order():
    fitted = FCM(3, initial_centers=IRIS[[149, 0, 60]]).fit(IRIS)
    assert_allclose(fitted.cluster_centers_, IRIS_CENTERS[[2, 0, 1]], atol=1e-4)


@pytest.mark.parametrize("third", [IRIS[0], [1e3] * 4])
def test_a_coinciding_or_idle_centre_is_seeded_again(third):
    fitted = FCM(3, 2, initial_centers=[IRIS[0], IRIS[100], third]).fit(IRIS)
    assert fitted.objective_ == pytest.approx(60.50571, abs=1e-4)


def test_wide_data_gets_an_m_at_which_the_centres_stay_apart():
    x, digit = load_digits(return_X_y=True)
    fitted = FCM(10).fit(x)
    assert fitted.m_ < 1.43  # above this bound the mean of these rows is a stable solution
    assert adjusted_rand_score(digit, fitted.labels_) > 0.64
    assert "centres start to merge" in fitted.summary_.choices["m"]


def test_clusters_in_many_noisy_dimensions_are_found():
    x, labels, _ = reference.blobs(1500, 300, 6, spread=0.45)
    assert adjusted_rand_score(labels, FCM(6).fit(x).labels_) > 0.99


def test_auto_scaling_mends_mixed_units_and_reports_centres_in_them():
    x, cultivar = load_wine(return_X_y=True)
    fitted = FCM(3, standardize="auto").fit(x)
    assert adjusted_rand_score(cultivar, fitted.labels_) > 0.85
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    centers = (fitted.cluster_centers_ - x.mean(axis=0)) / x.std(axis=0)
    assert_allclose(reference.solve(z, centers)[0], centers, atol=1e-4)
    assert fitted.summary_.choices["standardize"].startswith("The columns were z-scored")


def test_auto_scaling_leaves_like_columns_alone():
    fitted = FCM(3, standardize="auto").fit(IRIS)
    assert_allclose(fitted.cluster_centers_, IRIS_CENTERS, atol=1e-4)


def test_logged_columns_are_clustered_as_logs_and_reported_as_given():
    x = np.column_stack([-np.expm1(IRIS[:, 0]), IRIS[:, 1:]])
    centers = FCM(3, log_cols=[0]).fit(x).cluster_centers_
    centers[:, 0] = np.log1p(-centers[:, 0])
    assert_allclose(np.sort(centers, axis=0), np.sort(IRIS_CENTERS, axis=0), atol=1e-4)
