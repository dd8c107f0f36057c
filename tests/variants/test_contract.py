"""What holds for every variant, in memory."""

import json
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import accuracy, farthest_apart
from variant_cases import PARAMS, K, blobs

from spark_fcm import load_predictor
from spark_fcm.core import saved
from spark_fcm.core.codec import encode
from spark_fcm.core.rows import Rows
from spark_fcm.core.storage import LocalFiles
from spark_fcm.core.sums import add

X, LABELS = blobs()
NEW, NEW_LABELS = blobs(60, seed=1)
HOLED = X.copy()
HOLED[np.arange(0, len(X), 5), np.arange(len(X) // 5) % 4] = np.nan


@pytest.fixture(scope="module", params=PARAMS)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def fitted(case):
    return case.in_memory().fit(X)


def test_finds_plain_groups_and_scores_new_rows(fitted):
    assert fitted.summary_.converged
    assert fitted.summary_.warnings == []
    assert accuracy([*LABELS, *NEW_LABELS], [*fitted.labels_, *fitted.predict(NEW)]) == 1
    assert_allclose(fitted.predict_proba(NEW).sum(axis=1), 1)
    assert_array_equal(fitted.predict(fitted.cluster_centers_), range(K))


@pytest.mark.parametrize("x", [X, HOLED], ids=["complete", "holed"])
def test_any_split_into_blocks_gives_the_same_sums(fitted, x):
    variant, state = fitted.fitted_.variant, fitted.fitted_.state
    rng = np.random.default_rng(0)
    rows = Rows(x, rng.uniform(0.5, 2, len(x)))
    whole = variant.sums(state, variant.embed(rows))
    blocks = np.split(rng.permutation(len(x)), [1, 3, 40, 299])
    merged = reduce(add, (variant.sums(state, variant.embed(rows[block])) for block in blocks))
    assert merged.keys() == whole.keys()
    for name, value in whole.items():
        assert_allclose(merged[name], value, rtol=1e-9, atol=1e-9)


def test_weights_equal_repeated_rows_in_any_order(case):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 4, len(X))
    weighted = case.in_memory().fit(X, sample_weight=counts)
    repeated = case.in_memory().fit(rng.permutation(np.repeat(X, counts, axis=0)))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-7)
    assert_allclose(weighted.predict_proba(NEW), repeated.predict_proba(NEW), atol=1e-7)
    assert weighted.objective_ == pytest.approx(repeated.objective_, rel=1e-7)


def test_saving_and_loading_changes_nothing(fitted, tmp_path):
    saved.save(LocalFiles(), str(tmp_path), {"class": "spark_fcm.X"}, encode(fitted.fitted_), False)
    loaded = load_predictor(tmp_path)
    assert loaded.id == fitted.fitted_.id
    assert loaded.summary == fitted.summary_
    assert_allclose(loaded.predict_proba(HOLED), fitted.predict_proba(HOLED), rtol=0, atol=1e-13)
    assert_allclose(loaded.anomaly_score(HOLED), fitted.anomaly_score(HOLED), rtol=0, atol=1e-13)
    json.dumps(fitted.summary_.to_dict(), allow_nan=False)


def test_a_row_on_a_centre_belongs_to_it_wholly(fitted):
    variant, state = fitted.fitted_.variant, fitted.fitted_.state
    points = variant.embed(Rows(X[:K]))
    u, pull, cost = variant.assign({**state, "centers": points.z.copy()}, points)
    assert_array_equal(u, np.eye(K))
    assert np.isfinite(pull).all()
    assert np.isfinite(cost).all()


def test_odd_rows_get_defined_scores(fitted):
    odd = np.array([[0.0, 0, 0, 0], [5, 5, 5, 5], [1e99, -1e99, 0, 3], [1e-300, 0, 0, 0]])
    assert_allclose(fitted.predict_proba(odd).sum(axis=1), 1)
    anomaly = fitted.anomaly_score(np.vstack([X, odd]))
    assert ((anomaly >= 0) & (anomaly <= 1)).all()
    assert anomaly[len(X) + 2] > np.quantile(anomaly[: len(X)], 0.99)


def test_missing_cells_leave_the_observed_ones(case, fitted):
    holed = case.in_memory().fit(np.vstack([HOLED, np.full(4, np.nan)]))
    assert holed.labels_[-1] == -1
    assert accuracy(LABELS, holed.labels_[:-1]) >= 0.97
    assert farthest_apart(holed.cluster_centers_, fitted.cluster_centers_) < 0.3


def test_a_small_sample_still_fits_all_rows_in_few_passes(case):
    x, labels = blobs(6000, spread=1.2)
    sampled = case.in_memory(m=2, sample_size=600).fit(x)
    assert 1 <= sampled.summary_.num_passes <= 6
    assert accuracy(labels, sampled.labels_) > 0.99
    # In the same space, with every row at hand.
    whole = case.in_memory(warm_start=sampled, tol=1e-12).fit(x)
    assert sampled.objective_ == pytest.approx(whole.objective_, rel=1e-4)
    assert_allclose(sampled.cluster_centers_, whole.cluster_centers_, atol=2e-3)


def test_the_classic_solver_reaches_the_same_centres(case, fitted):
    classic = case.in_memory(solver="classic", tol=1e-12).fit(X)
    assert_allclose(classic.cluster_centers_, fitted.cluster_centers_, atol=1e-4)
    if case.name != "suppressed":  # it minimises no objective
        history = np.array(classic.summary_.objective_history)
        assert (np.diff(history) <= 1e-9 * history[0]).all()


def test_given_centres_keep_their_order(case):
    assert_array_equal(case.in_memory(initial_centers=X[:K]).fit(X).labels_, LABELS)
