"""Extreme values, and the changes to the input that must change nothing."""

import numpy as np
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import IRIS, IRIS_CENTERS

from spark_fcm.core.membership import fuzzy_memberships
from spark_fcm.core.rows import Rows
from spark_fcm.core.sums import total
from spark_fcm.core.variant import Variant
from spark_fcm.sklearn import FCM

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(max_examples=12, derandomize=True, deadline=None, database=None)
tables = st.builds(
    lambda p, k, seed: (reference.blobs(90, p, k, spread=12, seed=seed)[0], k),
    st.integers(2, 6),
    st.integers(2, 4),
    st.integers(0, 1000),
)


@pytest.mark.parametrize("m", [1.0001, 1.01, 1.5, 2, 7.3, 50])
@pytest.mark.parametrize(
    "x",
    [IRIS, IRIS * 1e-12, IRIS * 1e12, IRIS + 1e9, np.vstack([IRIS, [1e12] * 4]), IRIS.round()],
    ids=["plain", "tiny", "huge", "offset", "outlier", "duplicates"],
)
def test_memberships_are_finite_and_sum_to_one(x, m):
    fitted = FCM(3, m).fit(x)
    u = fitted.predict_proba(x)
    assert ((u >= 0) & (u <= 1)).all()
    assert_allclose(u.sum(axis=1), 1, atol=1e-12)
    assert np.isfinite(fitted.objective_)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9), (1e-90, 0)])
def test_extreme_units_give_the_same_centres(scale, offset):
    centers = FCM(3).fit(IRIS * scale + offset).cluster_centers_
    assert_allclose((centers - offset) / scale, IRIS_CENTERS, atol=1e-4)


def test_a_far_outlier_spoils_neither_j_nor_the_other_centres():
    fitted = FCM(4).fit(np.vstack([IRIS, [1e12] * 4]))
    assert_allclose(fitted.cluster_centers_[:3], IRIS_CENTERS, atol=1e-4)
    assert fitted.objective_ == pytest.approx(60.50571, abs=1e-4)


@pytest.mark.parametrize("m", [1.0001, 2, 20, 50])
def test_a_row_on_a_centre_belongs_to_it_wholly(m):
    fitted = FCM(3, m, standardize=True).fit(IRIS + 1000)
    assert_allclose(fitted.predict_proba(fitted.cluster_centers_), np.eye(3), atol=1e-12)


@pytest.mark.parametrize("m", [1.0001, 2, 50])
def test_a_row_on_several_centres_belongs_to_each_equally(m):
    assert fuzzy_memberships(np.array([[0.0], [4.0], [0.0]]), m).u.ravel().tolist() == [0.5, 0, 0.5]


def test_as_many_clusters_as_distinct_rows():
    x = np.repeat([[1.0, 2.0], [3.0, 1.0], [9.0, 9.0]], [500, 3, 1], axis=0)
    fitted = FCM(3, sample_size=20).fit(x)
    assert (sorted(fitted.summary_.cluster_sizes), fitted.objective_) == ([1, 3, 500], 0)


@quick
@given(tables, st.randoms(use_true_random=False))
def test_row_order_changes_nothing(table, random):
    x, k = table
    shuffled = x[random.sample(range(len(x)), len(x))]
    assert_allclose(FCM(k).fit(shuffled).cluster_centers_, FCM(k).fit(x).cluster_centers_)


@quick
@given(tables, st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_translation_and_scale_change_nothing(table, shift, scale):
    x, k = table
    moved = (x + shift) * scale
    expected = FCM(k).fit(x).predict_proba(x)
    assert_allclose(FCM(k).fit(moved).predict_proba(moved), expected, atol=1e-5)


@quick
@given(tables, st.integers(0, 1000))
def test_a_weight_equals_repeated_rows(table, seed):
    x, k = table
    w = np.random.default_rng(seed).integers(0, 4, len(x))
    weighted = FCM(k, standardize=True).fit(x, sample_weight=w)
    repeated = FCM(k, standardize=True).fit(np.repeat(x, w, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-7)
    assert weighted.objective_ == pytest.approx(repeated.objective_)


@quick
@given(tables, st.integers(1, 90))
def test_any_split_into_blocks_gives_the_textbook_sums(table, size):
    x, k = table
    variant, state = Variant().with_m(1.6), {"centers": x[:k] + 0.5}
    sums = total(variant.sums(state, variant.embed(block)) for block in Rows(x).blocks(size))
    centers, cost = reference.step(x, state["centers"], 1.6)
    assert_allclose(sums["S"] / sums["W"][:, None], centers)
    assert sums["J"] == pytest.approx(cost)
