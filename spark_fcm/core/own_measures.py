"""What chooses k for a variant that the plain indices would mislead.

Those measure straight distances, and count every row. But ellipsoids are not round, and the
outliers that a noise cluster takes would outweigh all else.
"""

import numpy as np

from spark_fcm.core.points import Points
from spark_fcm.core.rows import Rows
from spark_fcm.core.sums import State
from spark_fcm.core.variant import Variant


def without_noise(variant: Variant, state: State, sample: Rows) -> Rows:
    kept = variant.plain(1.0).costs(state, variant.embed(sample)) <= variant.rule.reach**2
    return sample[kept] if kept.any() else sample


def likelihood(variant: Variant, state: State, points: Points) -> float:
    """Per row, of the hard clusters as Gaussians of their own shapes, less BIC's penalty.

    Naming a row's cluster has a price too, so cutting one Gaussian in two never pays.
    """
    k, p = state["centers"].shape
    weight, cost = np.zeros(k), np.zeros(k)
    for tile in points.tiles(k):
        d = variant.geometry.distances(state, tile)
        weight += np.bincount(d.argmin(axis=0), tile.weights, k)
        cost += np.bincount(d.argmin(axis=0), tile.weighted(d.min(axis=0)), k)
    weight, cost = weight[weight > 0], cost[weight > 0]
    share, variance = weight / weight.sum(), np.maximum(cost / weight, np.finfo(float).tiny)
    penalty = k * (p + 1) * (p + 2) / 4 * np.log(len(points)) / len(points)
    return float(share @ (np.log(share) - p / 2 * np.log(variance)) - penalty)
