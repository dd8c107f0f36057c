"""Multi-view FCM: one set of memberships from D = Σ aₕ·Dₕ/Varₕ, with a weight aₕ for each view h.

A view earns its weight by agreeing with another. Weights that favour the tightest view would go to
a narrow one, even of pure noise.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from spark_fcm.core.errors import SettingsError, listing
from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.geometry import Euclidean, seen_weight
from spark_fcm.core.points import Points
from spark_fcm.core.relocation import lloyd, two_nearest
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.scaling import positions
from spark_fcm.core.seeding import fcm_plus_plus
from spark_fcm.core.structure import CLEAR_GAP, Layout, beats_shuffled, even_rows
from spark_fcm.variants.subsample import moments, subsample

_LEAST_WEIGHT = 1e-8  # not 0, so that a centre still has a value in every column


@dataclass(frozen=True)
class Views(FeatureMap, tag="views"):
    """`columns` names each view's columns. `factors` scales each column as its view demands."""

    columns: list[list[str | int]] = field(default_factory=list)
    weights: list[float] = field(default_factory=list)
    factors: Array = field(default_factory=lambda: np.empty(0))

    standardize: ClassVar[bool | None] = True
    learns: ClassVar[bool] = True

    def learn(self, sample: Rows, features: list[str], k: int, rng: np.random.Generator) -> Self:
        groups = self._positions(features)
        rows = subsample(sample, max(4096, 30 * k), rng)
        centered = rows.x - moments(rows)[0]
        weights = _weigh([Points.of(centered[:, group], rows.w) for group in groups], k, rng)
        variance, factors = moments(sample)[1], np.empty(len(features))
        for group, weight in zip(groups, weights, strict=True):
            factors[group] = np.sqrt(max(weight, _LEAST_WEIGHT) / (variance[group].sum() or 1.0))
        return replace(self, weights=weights.tolist(), factors=factors)

    def apply(self, x: Array) -> Array:
        return x * self.factors

    def restore(self, centers: Array) -> Array:
        return centers / self.factors

    def details(self) -> dict[str, Any]:
        return {"view_weights": self.weights}

    def _positions(self, features: list[str]) -> list[Array]:
        groups = [positions(features, view, "viewCols") for view in self.columns]
        uses = Counter(np.concatenate(groups).tolist())
        if repeated := [name for index, name in enumerate(features) if uses[index] > 1]:
            raise SettingsError(f"viewCols names {listing(repeated)} more than once.")
        if unused := [name for index, name in enumerate(features) if not uses[index]]:
            raise SettingsError(
                f"viewCols leaves out {listing(unused)}. Every feature must be in one view."
            )
        return groups


def _weigh(views: list[Points], k: int, rng: np.random.Generator) -> Array:
    """Weights that add up to 1: full for a view that agrees at least half as well as is usual."""
    centers = [_cluster(view, k, rng) for view in views]
    agreement = np.zeros(len(views))
    for one, (view, own) in enumerate(zip(views, centers, strict=True)):
        member = view.weighted(two_nearest(own, view)[0] == np.arange(k)[:, None])
        explained = [
            0.0 if other == one else _explained(views[other], member) for other in range(len(views))
        ]
        agreement = np.maximum(agreement, explained)
    if agreement.any():
        weights = np.minimum(2 * agreement / np.median(agreement[agreement > 0]), 1.0)
    else:  # nothing to go by but whether a view has clusters of its own
        weights = np.array([_has_clusters(*pair, rng) for pair in zip(views, centers, strict=True)])
        weights = weights if weights.any() else np.ones(len(views))
    return weights / weights.sum()


def _cluster(view: Points, k: int, rng: np.random.Generator) -> Array:
    tries = [lloyd(fcm_plus_plus(view, k, rng), view, rng) for _ in range(2)]
    return min(tries, key=lambda found: found[1])[0]


def _explained(view: Points, member: Array) -> float:
    """The share of a centred view's variance that lies between clusters, beyond chance."""
    sums = Euclidean().sums(view, member)
    seen = np.broadcast_to(seen_weight(sums), sums["S"].shape)
    between = np.divide(sums["S"] ** 2, seen, out=np.zeros(seen.shape), where=seen > 0).sum()
    weights, spread = view.weights, view.total(view.table[-1])
    if not spread:
        return 0.0
    # By chance it is at worst χ² with k − 1 degrees of freedom, over the effective number of rows.
    freedom, rows = len(member) - 1, spread / (weights**2 @ view.table[-1]) * weights.sum()
    return max(between / spread - (freedom + 5 * np.sqrt(2 * freedom) + 5) / rows, 0.0)


def _has_clusters(view: Points, centers: Array, rng: np.random.Generator) -> float:
    layout = Layout(centers, even_rows(view, len(view)))
    if not view.table[-1].any():
        return 0.0
    gapped = layout.groups(CLEAR_GAP)[1] > 1
    return float(gapped or beats_shuffled(layout.points, centers, rng))
