"""The few rows of the driver's sample from which a variant learns."""

import numpy as np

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
    seen = ~np.isnan(rows.x)
    weight = np.maximum(rows.weights @ seen, np.finfo(float).tiny)
    # From a column's first value, so that a constant column has a variance of exactly 0.
    first = np.nan_to_num(rows.x[seen.argmax(axis=0), np.arange(seen.shape[1])])
    shifted = np.where(seen, rows.x - first, 0.0)
    mean = rows.weights @ shifted / weight
    return first + mean, rows.weights @ np.where(seen, shifted - mean, 0.0) ** 2 / weight


def quantile(values: Array, weights: Array, share: float) -> float:
    """The least value at or below which this share of the weight lies."""
    order = np.argsort(values)
    reach = np.cumsum(weights[order])
    return float(values[order[reach.searchsorted(share * reach[-1])]])
