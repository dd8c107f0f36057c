"""The noise cluster (Davé 1991): one more cluster, at the same distance δ from every row.

A row's share in it is its anomaly score. The memberships that are reported are those among the k
real clusters, given that the row is no noise: they add up to 1, and Davé's are (1 − anomaly)·u.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from spark_fcm.core.membership import Assignment, Fuzzy, fuzzy_memberships
from spark_fcm.core.points import Points
from spark_fcm.core.relocation import two_nearest
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.seeding import draw
from spark_fcm.core.structure import Layout, even_rows
from spark_fcm.core.sums import State
from spark_fcm.core.variant import K_MEANS
from spark_fcm.variants.subsample import quantile

_REACH = 4.0  # the automatic δ, in median distances from a row to its nearest centre
_STARTS = 3
_CANDIDATES = 16
_SLICES = 3.2  # in the measure of `Layout`, the thirds of one round Gaussian are 3.0 apart
_FENCE = 4.0  # from a column's median, in spans of its middle 80%: ten standard deviations


class _Clustering(NamedTuple):
    centers: Array
    costs: Array  # each row's D to the nearest centre


@dataclass(frozen=True)
class Noise(Fuzzy, tag="noise"):
    """`distance` is δ. None stands for the automatic one, until the rule is calibrated."""

    distance: float | None = None

    @property
    def reach(self) -> float:
        return self.distance or np.inf

    def ordinary(self, sample: Rows) -> Array | None:
        """Without the rows that are far out in some column, which would pass for its spread."""
        reach = np.cumsum(sample.weights)
        even = sample.x[reach.searchsorted((np.arange(1024) + 0.5) / 1024 * reach[-1])]
        seen = np.flatnonzero(~np.isnan(even).all(axis=0))
        low, middle, high = np.nanquantile(even[:, seen], [0.1, 0.5, 0.9], axis=0)
        farthest = np.zeros(len(sample))
        for column, center, span in zip(seen, middle, high - low, strict=True):
            if span > 0:
                np.fmax(farthest, abs(sample.x[:, column] - center) / span, out=farthest)
        inside = farthest <= max(_FENCE, quantile(farthest, sample.weights, 0.9))
        return None if inside.all() else inside

    def trusted(self, sample: Points, k: int, rng: np.random.Generator) -> Points:
        """The rows within δ of a hard clustering in which each row's cost is capped."""
        first = _capped_k_means(sample, k, rng, None)
        # Just beyond the usual distances, or a clump of outliers would be worth a centre.
        middle, high = (_usual(first.costs, sample, share) ** 0.5 for share in (0.5, 0.8))
        cap = min(high + 2 * (high - middle), self._delta(first.costs, sample)) ** 2
        tries = [first, *(_capped_k_means(sample, k, rng, cap) for _ in range(_STARTS))]
        best = min(tries, key=lambda found: sample.total(np.minimum(found.costs, cap)))
        # Under that cap, slicing a large cluster can pay better than covering a small one.
        for wider in (4 * cap, 16 * cap, 64 * cap):
            if (groups := self._groups(best, sample)) == k:
                break
            found = _capped_k_means(sample, k, rng, wider)
            if self._compact(found, sample) and self._groups(found, sample) > groups:
                best = found
        return self._inside(best, sample)

    def calibrate(
        self, state: State, sample: Points, distances: Callable[[Points], Array]
    ) -> tuple[Self, State]:
        tiles = sample.tiles(len(state["centers"]))
        nearest = np.concatenate([distances(tile).min(axis=0) for tile in tiles])
        return replace(self, distance=self._delta(nearest, sample)), state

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
        noise = np.full_like(cost, self.reach**2)
        return fuzzy_memberships(np.stack([cost, noise]), self.m)

    def _inside(self, found: _Clustering, sample: Points) -> Points:
        inside = found.costs <= self._delta(found.costs, sample) ** 2
        return sample[inside] if inside.sum() >= len(found.centers) else sample

    def _compact(self, found: _Clustering, sample: Points) -> bool:
        """Whether each centre has more weight within δ than from there to 2δ, unlike in scatter."""
        ratio = found.costs / self._delta(found.costs, sample) ** 2
        votes = sample.weighted(2.0 * (ratio <= 1) - (ratio <= 4))
        return bool((np.bincount(two_nearest(found.centers, sample)[0], votes) > 0).all())

    def _groups(self, found: _Clustering, sample: Points) -> int:
        """How many clusters there are, if slices of one count as one."""
        rows = even_rows(self._inside(found, sample), max(4096, 30 * len(found.centers)))
        layout = Layout(found.centers, rows)
        return layout.groups(_SLICES - layout.doubt)[1]

    def _delta(self, nearest: Array, points: Points) -> float:
        """δ as set, or from each row's D to its nearest centre."""
        if self.distance is not None:
            return self.distance
        return _REACH * _usual(nearest, points, 0.5) ** 0.5


def _usual(costs: Array, points: Points, share: float) -> float:
    """A quantile of the costs. Rows that lie on a centre say nothing of the spread."""
    off = costs > 0
    return quantile(costs[off], points.weights[off], share) if off.any() else 1.0


def _capped_k_means(
    points: Points, k: int, rng: np.random.Generator, cap: float | None
) -> _Clustering:
    """k centres, which rows that cost over `cap` don't attract.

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
    return _Clustering(state["centers"], nearest)
