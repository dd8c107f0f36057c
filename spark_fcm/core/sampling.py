"""Priority sampling: a weighted sample of bounded size that merges in any order.

Row i gets the key aᵢ/uᵢ, for an importance aᵢ and a uniform uᵢ. Those above a threshold τ are kept,
each with probability min(1, aᵢ/τ), and its weight is divided by that. Weighted sums over the sample
then estimate sums over all rows without bias.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.sums import Sums, total


@dataclass(frozen=True)
class Sample:
    rows: Rows
    importance: Array
    keys: Array
    capacity: int

    @staticmethod
    def draw(
        rows: Rows, importance: Array, threshold: float, capacity: int, rng: np.random.Generator
    ) -> "Sample":
        keys = importance / (1 - rng.random(len(rows)))
        return Sample(rows, importance, keys, capacity)._above(threshold)

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: "Sample") -> "Sample":
        return Sample.join([self, other])

    @staticmethod
    def join(samples: list["Sample"]) -> "Sample":
        """One sample of them all, cut to its capacity."""
        capacity = samples[0].capacity
        if (surplus := sum(map(len, samples)) - capacity) > 0:
            keys = np.concatenate([sample.keys for sample in samples])
            threshold = np.partition(keys, surplus - 1)[surplus - 1]
            samples = [sample._above(threshold) for sample in samples]
        importance = np.concatenate([sample.importance for sample in samples])
        keys = np.concatenate([sample.keys for sample in samples])
        rows = Rows.join([sample.rows for sample in samples])
        return Sample(rows, importance, keys, capacity)

    def cut(self) -> "Sample":
        return self if len(self) <= self.capacity else Sample.join([self])

    def _above(self, threshold: float) -> "Sample":
        kept = np.flatnonzero(self.keys > threshold)
        rows, importance = self.rows[kept], self.importance[kept]
        raised = np.maximum(importance, threshold)
        rows = Rows(rows.x, rows.weights * (raised / importance))
        return Sample(rows, raised, self.keys[kept], self.capacity)


def importance(weights: Array, deviation: Array) -> Array:
    """Half by weight and half by squared deviation: a uniform sample misses heavy tails."""
    mean = weights @ deviation / weights.sum()
    return weights * (1 + deviation / mean) / 2 if mean > 0 else weights


def thin(weights: Array, deviation: Array, size: int, rng: np.random.Generator) -> Rows:
    """The positions (as `x`) and the new weights of an importance sample of `size` rows."""
    everyone = Rows(np.arange(len(weights)), weights)
    return Sample.draw(everyone, importance(weights, deviation), 0.0, size, rng).cut().rows


@dataclass(frozen=True)
class Distinct:
    """The heaviest distinct rows, each with the weight of all its copies."""

    rows: Rows
    capacity: int

    @staticmethod
    def of(rows: Rows, capacity: int) -> "Distinct":
        rows = rows.distinct()
        return Distinct(rows[np.sort(np.argsort(-rows.weights)[:capacity])], capacity)

    def __add__(self, other: "Distinct") -> "Distinct":
        return Distinct.of(Rows.join([self.rows, other.rows]), self.capacity)


def distinct_rows(capacity: int, blocks: Iterable[Rows]) -> Sums:
    return total({"distinct": Distinct.of(block, capacity)} for block in blocks)
