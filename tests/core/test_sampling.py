"""The sample that the driver keeps, and the order in which partitions are drawn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from spark_fcm.core.minibatch import draw_batches
from spark_fcm.core.rows import Rows
from spark_fcm.core.sums import total
from spark_fcm.core.survey import Plan, require_rows, survey_blocks


def surveyed(rows, seed=0):
    plan = Plan(2, 500, seed, "keep", [])
    streams = (part.blocks(700) for part in rows.blocks(3000))
    return require_rows(total(survey_blocks(plan, 0.2, ["a", "b"], blocks) for blocks in streams))


def test_the_moments_are_those_of_all_observed_cells():
    x = np.random.default_rng(0).normal(1e9, [1, 50], (10_000, 2))
    x[::7, 0] = np.nan
    moments = surveyed(Rows(x)).moments
    assert_allclose(moments.mean, np.nanmean(x, axis=0), rtol=1e-14)
    assert_allclose(moments.variance, np.nanvar(x, axis=0), rtol=1e-6)


def test_a_bounded_sample_estimates_sums_without_bias():
    rng = np.random.default_rng(0)
    rows = Rows(np.sort(rng.lognormal(size=(10_000, 2)), axis=0), rng.pareto(1.5, 10_000))
    samples = [surveyed(rows, seed).sample.rows for seed in range(30)]
    assert {len(sample) for sample in samples} == {500}
    estimate = np.mean([sample.w @ sample.x**2 for sample in samples], axis=0)
    assert_allclose(estimate, rows.w @ rows.x**2, rtol=0.02)


@pytest.mark.parametrize(("count", "fraction"), [(200, 0.05), (7, 0.3), (3, 0.01), (10, 0.99)])
def test_batches_hold_each_partition_once(count, fraction):
    batches = draw_batches(count, fraction, seed=0)
    assert sorted(index for batch in batches for index in batch) == list(range(count))


def test_a_batch_spans_a_sorted_input():
    assert [index // 20 for index in draw_batches(200, 0.05, seed=0)[0]] == list(range(10))
