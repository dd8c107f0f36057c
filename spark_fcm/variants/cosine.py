"""Cosine and correlation: rows and centres on the unit sphere, at D = 2·(1 − cos)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from spark_fcm.core.errors import DataError
from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.geometry import Euclidean
from spark_fcm.core.points import Points
from spark_fcm.core.rows import Array, Rows, generator
from spark_fcm.core.sums import State, Sums


def directions(x: Array, as_profiles: bool) -> Array:
    """Rows at unit length, as profiles less their own mean. A zero or flat row becomes zero."""
    if as_profiles:
        x = x - x[:, :1]  # so that a flat row is exactly zero
        x -= x.mean(axis=1, keepdims=True)
    length = np.sqrt(np.einsum("np,np->n", x, x))
    tiny = length < 1e-140  # their squares underflow
    if tiny.any():
        length[tiny] = np.linalg.norm(x[tiny] * 1e160, axis=1) / 1e160
    return x / np.where(length > 0, length, 1.0)[:, None]


@dataclass(frozen=True)
class Directions(FeatureMap, tag="directions"):
    """With `profiles`, each row loses its own mean first: the cosine is then Pearson's r."""

    profiles: bool = False

    centered: ClassVar[bool] = False
    standardize: ClassVar[bool | None] = False

    def learn(self, sample: Rows, features: list[str], k: int, rng: np.random.Generator) -> Self:
        name, least = ("correlation", 3) if self.profiles else ("cosine", 2)
        if len(features) < least:
            raise DataError(
                f"distanceMeasure {name!r} needs at least {least} features, "
                f"but the input has {len(features)}."
            )
        found = len(np.unique(np.round(_shadows(Points.of(self.apply(sample.x)))[1], 12)))
        if found < k:
            raise DataError(
                f"k is {k:,}, but under distanceMeasure {name!r} the input has only "
                f"{found:,} distinct rows."
            )
        return self

    def apply(self, x: Array) -> Array:
        if not np.isnan(x.sum()):
            return directions(x, self.profiles)
        seen = ~np.isnan(x)
        count = seen.sum(axis=1, keepdims=True)
        filled = np.where(seen, x, 0.0)
        if self.profiles:
            filled = np.where(seen, x - filled[np.arange(len(x)), seen.argmax(axis=1), None], 0.0)
            filled -= seen * filled.sum(axis=1, keepdims=True) / np.maximum(count, 1)
        # The observed cells get their share of the unit length.
        return np.where(seen, directions(filled, False) * np.sqrt(count / x.shape[1]), np.nan)

    def restore(self, centers: Array) -> Array:
        """Unit vectors, or profiles with a mean of 0 and a standard deviation of 1."""
        return centers * np.sqrt(centers.shape[1]) if self.profiles else centers


@dataclass(frozen=True)
class Sphere(Euclidean, tag="sphere"):
    """Centres have unit length. A zero row is at right angles to them all, and pulls on none."""

    profiles: bool = False

    def start(self, centers: Array, sample: Points) -> State:
        return self.admit({"centers": centers})

    def starts(self, sample: Points, place: Callable[[Points], Array]) -> list[State]:
        # The sample is sorted by the rows as given. Sorted by direction, their lengths don't
        # even change which rows the seeding draws.
        rows, shadows = _shadows(sample)
        return super().starts(sample[rows[np.argsort(shadows)]] if len(rows) else sample, place)

    def distances(self, state: State, points: Points) -> Array:
        d = super().distances(state, points)
        d[:, points.table[-1] == 0] = 2.0
        return d

    def sums_at(self, state: State, points: Points, pull: Array) -> Sums:
        if points.gaps is not None:
            pull = pull * (points.table[-1] > 0)
        return self.sums(points, pull)

    def update(self, state: State, sums: Sums) -> State:
        """v = S/‖S‖, where a missing cell takes the centre's own value."""
        moved = directions(sums["S"] + sums.get("W_unseen", 0.0) * state["centers"], self.profiles)
        pulled = moved.any(axis=1, keepdims=True)
        return {**state, "centers": np.where(pulled, moved, state["centers"])}

    def admit(self, state: State) -> State:
        return {**state, "centers": directions(state["centers"], self.profiles)}


def _shadows(points: Points) -> tuple[Array, Array]:
    """The rows that have a direction, and their projections on one arbitrary line."""
    rows = np.flatnonzero(points.table[-1] > 0)
    return rows, (points.z @ generator(0).random(points.z.shape[1]))[rows]
