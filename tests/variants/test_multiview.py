import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import accuracy
from sklearn.metrics import normalized_mutual_info_score as nmi

from spark_fcm.sklearn import FCM

TRUTH = np.arange(600) % 4


def noise(width, seed=9):
    return np.random.default_rng(seed).normal(size=(len(TRUTH), width))


def view(places, width, seed):
    """Classes with the same place can't be told apart in this view."""
    return 5 * np.eye(width)[np.array(places)[TRUTH]] + noise(width, seed)


VIEWS = [view([0, 0, 1, 2], 3, 0), 1e4 * view([0, 1, 1, 2], 6, 1), 1e-3 * view([0, 1, 2, 2], 12, 2)]


def fit(views, **settings):
    ends = np.cumsum([part.shape[1] for part in views])
    columns = [part.tolist() for part in np.split(np.arange(ends[-1]), ends[:-1])]
    return FCM(4, algorithm="multiview", view_cols=columns, **settings).fit(np.hstack(views))


def weights(model):
    return model.summary_.details["view_weights"]


def test_beats_each_view_and_their_plain_union():
    model = fit(VIEWS)
    assert nmi(TRUTH, model.labels_) > 0.95
    assert_allclose(weights(model), 1 / 3, atol=0.05)
    for x in (*VIEWS, np.hstack(VIEWS)):
        assert nmi(TRUTH, FCM(4).fit_predict(x)) < 0.8


@pytest.mark.parametrize(
    "extra",
    [noise(1), noise(100), 1.0 * (noise(1) > 0), VIEWS[0][noise(1)[:, 0].argsort()], 0 * noise(2)],
    ids=["narrow", "wide", "coin", "shuffled", "constant"],
)
def test_a_view_of_noise_gets_no_weight(extra):
    model = fit([*VIEWS, extra])
    assert weights(model)[-1] < 0.01
    assert sum(weights(model)) == pytest.approx(1)
    assert nmi(TRUTH, model.labels_) > nmi(TRUTH, fit(VIEWS).labels_) - 0.01


def test_views_that_agree_with_none_count_if_they_have_clusters():
    model = fit([view([0, 0, 1, 1], 2, 0), view([0, 1, 0, 1], 2, 1), noise(1)])
    assert_allclose(weights(model), [0.5, 0.5, 0])
    assert accuracy(TRUTH, model.labels_) > 0.99


def test_the_reported_weights_give_the_memberships():
    views = [*VIEWS, noise(2)]
    model, x = fit(views, m=2), np.hstack(views)
    widths = [part.shape[1] for part in views]
    factors = np.repeat(np.divide(weights(model), widths), widths) / x.var(axis=0)
    closeness = 1 / ((x[:, None] - model.cluster_centers_) ** 2 @ factors)
    u = closeness / closeness.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(x), u, atol=1e-6)
    assert_allclose(model.cluster_centers_, u.T**2 @ x / (u**2).sum(axis=0)[:, None], 1e-3, 1e-4)


def test_outliers_in_one_view_do_not_silence_it():
    spoilt = VIEWS[0].copy()
    spoilt[:20] = 1e6
    model = fit([spoilt, *VIEWS[1:]], noise_distance="auto")
    assert_allclose(weights(model), 1 / 3, atol=0.05)
    assert accuracy(TRUTH[20:], model.labels_[20:]) > 0.98
