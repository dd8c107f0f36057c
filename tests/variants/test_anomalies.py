import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from shapes import accuracy, ellipses, far_outliers, farthest_apart
from sklearn.datasets import make_blobs
from sklearn.metrics import roc_auc_score

from spark_fcm.core.points import center_gaps
from spark_fcm.sklearn import FCM

# Each cluster has a standard deviation of 1.
X, TRUTH = make_blobs(950, centers=[[0, 0], [10, 0], [0, 10], [10, 10]], random_state=0)
WIDE = reference.blobs(950, 12, 4, spread=4)[0]
robust = pytest.mark.parametrize(
    "settings", [{"noise_distance": "auto"}, {"algorithm": "possibilistic"}], ids=["noise", "pfcm"]
)


def auc(model, x, outliers):
    scores = model.anomaly_score(np.vstack([x, outliers]))
    return roc_auc_score(np.arange(len(scores)) >= len(x), scores)


@robust
@pytest.mark.parametrize(
    ("x", "outliers"),
    [
        (X, far_outliers(X)),
        (X, abs(far_outliers(X)) + 15),
        (X, 1e9 * far_outliers(X)),
        (X, X[TRUTH == 0][:50] + 80),
        (WIDE, far_outliers(WIDE)),
    ],
    ids=["around", "one side", "very far", "clump", "wide"],
)
def test_outliers_are_ranked_and_do_not_drag_the_centres(settings, x, outliers):
    spoilt, clean = np.vstack([x, outliers]), FCM(4).fit(x).cluster_centers_
    model = FCM(4, **settings).fit(spoilt)
    assert auc(model, x, outliers) >= 0.99
    assert farthest_apart(model.cluster_centers_, clean) < 0.1
    assert farthest_apart(FCM(4).fit(spoilt).cluster_centers_, clean) > 0.2


@robust
def test_outliers_do_not_set_the_z_scores(settings):
    coded = np.column_stack([np.full(50, 99_999), X[:50, 1]])
    model = FCM(4, standardize=True, **settings).fit(np.vstack([X, coded]))
    assert farthest_apart(model.cluster_centers_, FCM(4).fit(X).cluster_centers_) < 0.1


@robust
def test_small_clusters_are_not_taken_for_noise(settings):
    x, truth = make_blobs([1800, 100, 100], centers=[[0, 0], [15, 0], [0, 20]], random_state=0)
    for rows in (x, np.vstack([x, far_outliers(x)])):
        assert accuracy(truth, FCM(3, **settings).fit(rows).predict(x)) == 1


@robust
def test_outliers_do_not_choose_k(settings):
    assert FCM(**settings).select_k(np.vstack([X, far_outliers(X)]), [2, 3, 4, 6]).best_k == 4


def test_noise_goes_with_ellipsoids():
    x, truth = ellipses(950, 2, 2, length=10)
    model = FCM(2, distance_measure="mahalanobis", noise_distance="auto")
    model.fit(np.vstack([x, far_outliers(x)]))
    assert accuracy(truth, model.predict(x)) >= 0.98
    assert auc(model, x, far_outliers(x)) >= 0.99


def with_noise(d, delta, m):
    closeness = np.column_stack([d, np.full(len(d), delta**2)]) ** (-1 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("m", [1.6, 2])
def test_the_noise_cluster_is_daves(m):
    x = np.vstack([X, far_outliers(X)])
    model = FCM(4, m, noise_distance=3).fit(x)
    d = reference.distances(x, model.cluster_centers_)
    u, anomaly = with_noise(d, 3, m), model.anomaly_score(x)
    assert_allclose(anomaly, u[:, -1])
    assert_allclose(model.predict_proba(x) * (1 - anomaly)[:, None], u[:, :-1], atol=1e-12)
    pull = u[:, :-1] ** m
    assert_allclose(model.cluster_centers_, pull.T @ x / pull.sum(axis=0)[:, None], atol=1e-5)
    assert model.objective_ == pytest.approx((pull * d).sum() + 9 * (u[:, -1] ** m).sum())


def test_without_the_noise_cluster_it_is_the_published_pfcm():
    settings = {"noise_distance": 1e9, "typicality_weight": 3, "typicality_exponent": 1.5}
    model, plain = FCM(4, 2, algorithm="possibilistic", **settings).fit(X), FCM(4, 2).fit(X)
    pull = plain.predict_proba(X) ** 2
    gamma = (pull * plain.transform(X) ** 2).sum(axis=0) / pull.sum(axis=0)
    d = reference.distances(X, model.cluster_centers_)
    t = 1 / (1 + (3 * d / gamma) ** 2)
    pull = reference.memberships(X, model.cluster_centers_) ** 2 + 3 * t**1.5
    assert_allclose(model.cluster_centers_, pull.T @ X / pull.sum(axis=0)[:, None], atol=1e-4)
    assert_allclose(model.anomaly_score(X), 1 - t.max(axis=1), atol=1e-3)
    cost = (pull * d).sum() + (gamma * (1 - t) ** 1.5).sum()
    assert model.objective_ == pytest.approx(cost, rel=1e-3)


def test_typicalities_do_not_merge_the_centres_of_a_skewed_cloud():
    x = np.random.default_rng(0).lognormal(0, 0.8, (1500, 4))
    noise, pfcm = (
        FCM(4, algorithm=a, noise_distance="auto").fit(x) for a in ("fcm", "possibilistic")
    )
    assert pfcm.m_ == noise.m_
    assert (
        center_gaps(pfcm.cluster_centers_).min() > 0.7 * center_gaps(noise.cluster_centers_).min()
    )


def test_a_plain_model_scores_anomalies_by_distance():
    model = FCM(4).fit(X)
    assert auc(model, X, far_outliers(X)) == 1
    by_distance = model.anomaly_score(X)[model.transform(X).min(axis=1).argsort()]
    assert (np.diff(by_distance) >= 0).all()
    assert np.median(by_distance) == pytest.approx(0.1, abs=0.01)
