"""From distances to memberships: the rule of plain FCM, which other rules extend."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from spark_fcm.core.codec import Stored
from spark_fcm.core.points import Points
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.sums import State


class Assignment(NamedTuple):
    u: Array  # (k, n) the memberships
    pull: Array  # (k, n) how hard each row pulls on each centre: uᵐ
    cost: Array  # (n,) each row's part of J: Σ uᵐ D


def fuzzy_memberships(d: Array, m: float) -> Assignment:
    """u ∝ D^(−1/(m−1)) for (k, n) distances. m = 1 gives the hard memberships of k-means."""
    nearest = d.min(axis=0)
    # Ratios to the nearest centre lie in [0, 1], so no power of them overflows.
    if m == 1:
        ratio = (d == nearest).astype(float)
    elif nearest.min() > 0:
        ratio = nearest / d
    else:  # a row on one or several centres belongs to those alone
        ratio = np.divide(nearest, d, out=np.ones_like(d), where=d > 0)
    u = ratio if m in (1, 2) else _power(ratio, 1 / (m - 1))
    top = 1 / u.sum(axis=0)
    u *= top
    if m == 1:
        return Assignment(u, u, nearest)
    if m == 2:
        return Assignment(u, np.square(u), nearest * top)
    # u^(m−1) = ratio·top^(m−1), which saves a second power of the whole table.
    scale = top ** (m - 1)
    ratio *= u
    ratio *= scale
    return Assignment(u, ratio, nearest * scale)


def _power(base: Array, exponent: float) -> Array:
    """A new array of base^exponent. Whole exponents, as at m = 1.5, 1.2 or 1.1, only multiply."""
    whole = round(exponent)
    if not 2 <= whole <= 128 or abs(exponent - whole) > 1e-12:
        with np.errstate(divide="ignore"):
            result = np.log(base)
        result *= exponent
        return np.exp(result, out=result)
    result = base
    for bit in bin(whole)[3:]:
        result = np.square(result, out=None if result is base else result)
        if bit == "1":
            result *= base
    return result


@dataclass(frozen=True)
class Fuzzy(Stored, tag="fuzzy"):
    """The membership rule. A variant overrides what it needs."""

    m: float = 2.0

    @property
    def descends(self) -> bool:
        """Whether J never rises under the plain update, so that a rise shows a bad step."""
        return True

    @property
    def reach(self) -> float:
        """How far from every centre a row is noise."""
        return np.inf

    def ordinary(self, sample: Rows) -> Array | None:
        """Which rows the scaling and the feature map are learnt from, or None for all."""
        return None

    def trusted(self, sample: Points, k: int, rng: np.random.Generator) -> Points:
        """The part of the sample on which centres are seeded and m is chosen."""
        return sample

    def calibrate(
        self, state: State, sample: Points, distances: Callable[[Points], Array]
    ) -> tuple[Self, State]:
        """Set what the rule learns from the distances to a plain fit that `state` leads to."""
        return self, state

    def assign(self, d: Array, state: State) -> Assignment:
        return fuzzy_memberships(d, self.m)

    def anomaly(self, d: Array, state: State, typical: float) -> Array:
        """From 0 to 1. Here it is ½ at three times the median distance, whose square is given."""
        nearest = d.min(axis=0)
        return nearest / np.maximum(nearest + 9 * typical, np.finfo(float).tiny)

    def details(self) -> dict[str, Any]:
        """What the summary reports of this rule, as JSON data."""
        return {}
