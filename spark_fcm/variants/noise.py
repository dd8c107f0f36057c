"""The noise cluster (Davé 1991): one more cluster, at the same distance δ from every row.

A row's share in it is its anomaly score. The memberships that are reported are those among the k
real clusters, given that the row is no noise: they add up to 1, and Davé's are (1 − anomaly)·u.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spark_fcm.core.membership import Assignment, Fuzzy, fuzzy_memberships
from spark_fcm.core.points import Points
from spark_fcm.core.rows import Array
from spark_fcm.core.seeding import draw
from spark_fcm.core.sums import State
from spark_fcm.core.variant import K_MEANS
from spark_fcm.variants.subsample import quantile

_REACH = 4.0  # the automatic δ, in median distances from a row to its nearest centre
_STARTS = 3
_CANDIDATES = 16


@dataclass(frozen=True)
class Noise(Fuzzy, tag="noise"):
    """`distance` is δ. None stands for the automatic one, until the rule is calibrated."""

    distance: float | None = None

    def trusted(self, sample: Points, k: int, rng: np.random.Generator) -> Points:
        """The rows within δ of a hard clustering in which no row costs more than δ²."""
        nearest = _capped_k_means(sample, k, rng, None)
        cap = self._reach(nearest, sample) ** 2
        tries = [nearest, *(_capped_k_means(sample, k, rng, cap) for _ in range(_STARTS))]
        nearest = min(tries, key=lambda costs: sample.total(np.minimum(costs, cap)))
        inside = nearest <= self._reach(nearest, sample) ** 2
        return sample[inside] if inside.sum() >= k else sample

    def calibrate(
        self, state: State, sample: Points, distances: Callable[[Points], Array]
    ) -> tuple[Self, State]:
        tiles = sample.tiles(len(state["centers"]))
        nearest = np.concatenate([distances(tile).min(axis=0) for tile in tiles])
        return replace(self, distance=self._reach(nearest, sample)), state

    def assign(self, d: Array, state: State) -> Assignment:
        u, pull, cost = fuzzy_memberships(d, self.m)
        against_noise = self._against_noise(cost)
        pull *= against_noise.pull[0]
        return Assignment(u, pull, against_noise.cost)

    def anomaly(self, d: Array, state: State, typical: float) -> Array:
        return self._against_noise(fuzzy_memberships(d, self.m).cost).u[1]

    def details(self) -> dict[str, Any]:
        return {"noise_distance": self.distance}

    def _against_noise(self, cost: Array) -> Assignment:
        """Against the noise, the k clusters act as one whose D is the row's cost among them."""
        noise = np.full_like(cost, (self.distance or np.inf) ** 2)
        return fuzzy_memberships(np.stack([cost, noise]), self.m)

    def _reach(self, nearest: Array, points: Points) -> float:
        """δ as set, or from each row's D to its nearest centre."""
        if self.distance is not None:
            return self.distance
        return _REACH * _usual(nearest, points, 0.5) ** 0.5


def _usual(costs: Array, points: Points, share: float) -> float:
    """A quantile of the costs. Rows that lie on a centre say nothing of the spread."""
    off = costs > 0
    return quantile(costs[off], points.weights[off], share) if off.any() else 1.0


def _capped_k_means(points: Points, k: int, rng: np.random.Generator, cap: float | None) -> Array:
    """Each row's D to the nearest of k centres, which rows that cost over `cap` don't attract.

    Without a cap, the costliest fifth of the rows are capped at every step.
    """
    nearest = np.full(len(points), np.inf)
    chosen: list[int] = []
    for _ in range(k):
        limit = cap or _usual(nearest if chosen else points.table[-1], points, 0.8)
        candidates = draw(points.weighted(np.minimum(nearest, limit)), _CANDIDATES, rng)
        outcomes = np.minimum(points.distances(points.z[candidates]), nearest)
        best = (np.minimum(outcomes, limit) @ points.weights).argmin()
        nearest = outcomes[best]
        chosen.append(candidates[best])
    state = {"centers": points.z[chosen]}
    for _ in range(5):
        near = points[nearest <= (cap or _usual(nearest, points, 0.8))]
        if len(near):
            state = K_MEANS.geometry.update(state, K_MEANS.sums(state, near))
            nearest = K_MEANS.costs(state, points)
    return nearest
