"""The few rows of the driver's sample from which a variant learns."""

import numpy as np

from spark_fcm.core.moments import measure
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.sampling import thin


def subsample(sample: Rows, size: int, rng: np.random.Generator) -> Rows:
    """At most `size` rows, drawn by weight, whose new weights stand for the whole sample."""
    kept = thin(sample.weights, np.zeros(len(sample)), size, rng)
    return Rows(sample.x[kept.x], kept.w)


def fullest(missing: Array, least: int) -> Array:
    """Which rows have no more missing cells than most, given each one's count: `least` or more."""
    return missing <= np.sort(missing)[min(max(len(missing) // 2, least), len(missing)) - 1]


def moments(rows: Rows) -> tuple[Array, Array]:
    """Each column's weighted mean and variance, over its observed cells."""
    measured = measure(rows.x, rows.weights, has_gaps=True)[0]
    return measured.mean, measured.variance


def quantile(values: Array, weights: Array, share: float) -> float:
    """The least value at or below which this share of the weight lies."""
    order = np.argsort(values)
    reach = np.cumsum(weights[order])
    return float(values[order[reach.searchsorted(share * reach[-1])]])
