import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import accuracy
from variant_cases import blobs

from spark_fcm.sklearn import FCM

X, TRUTH = blobs(spread=1.2)
LENGTHS = 10 ** np.random.default_rng(0).uniform(-8, 8, (len(X), 1))
both = pytest.mark.parametrize("measure", ["cosine", "correlation"])


@both
@pytest.mark.parametrize("standardize", [False, "auto"])
def test_rescaling_any_row_changes_nothing(measure, standardize):
    model = FCM(3, distance_measure=measure, standardize=standardize)
    u, centers = model.fit(X).predict_proba(X), model.cluster_centers_
    assert_allclose(model.predict_proba(X * LENGTHS * 1e-170), u, atol=1e-12)
    assert_allclose(model.fit(X * LENGTHS).predict_proba(X), u, atol=1e-9)
    assert_allclose(model.cluster_centers_, centers, atol=1e-9)
    assert accuracy(TRUTH, model.labels_) > 0.98


def test_correlation_ignores_each_rows_level():
    shifted = X + np.random.default_rng(0).normal(0, 100, (len(X), 1))
    one, other = (FCM(3, distance_measure="correlation").fit(x) for x in (X, shifted))
    assert_allclose(one.predict_proba(X), other.predict_proba(shifted), atol=1e-9)
    r = np.corrcoef(X, one.cluster_centers_)[: len(X), len(X) :]
    assert_allclose(one.transform(X) ** 2, 2 * (1 - r), atol=1e-12)
    assert_allclose(one.cluster_centers_.std(axis=1), 1)


def test_cosine_is_a_fixed_point_on_the_sphere():
    model = FCM(3, 2, distance_measure="cosine").fit(X)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    closeness = 1 / (1 - unit @ model.cluster_centers_.T)
    u = closeness / closeness.sum(axis=1, keepdims=True)
    assert_allclose(model.predict_proba(X), u, atol=1e-10)
    sums = u.T**2 @ unit
    assert_allclose(model.cluster_centers_, sums / np.linalg.norm(sums, axis=1)[:, None], atol=1e-6)


@pytest.mark.parametrize(("measure", "value"), [("cosine", 0), ("correlation", 0.1)])
def test_a_row_without_direction_belongs_to_all_equally_and_pulls_none(measure, value):
    blank = np.full((50, 4), value)
    clean, padded = (FCM(3, distance_measure=measure).fit(x) for x in (X, np.vstack([X, blank])))
    assert_allclose(padded.predict_proba(blank), 1 / 3)
    assert_allclose(padded.cluster_centers_, clean.cluster_centers_, atol=1e-5)
