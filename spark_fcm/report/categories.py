"""Columns that are described by the shares of their values."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fcm.core.rows import Array
from spark_fcm.core.sums import Sums, add

MOST_VALUES = 1000
MISSING, OTHER = "(missing)", "(rare values)"


class Shares(NamedTuple):
    """A category column: its values, most common first, and their shares of each cluster."""

    values: list[str]
    of_cluster: Array  # (k, values)
    overall: Array


@dataclass(frozen=True)
class Counts:
    """For each value of a column, its rows and its weight in each cluster: (2, k).

    `by_value` is None once there are too many values.
    """

    by_value: Sums | None

    @staticmethod
    def of(cells: pa.Array, labels: Array, weights: Array, k: int) -> "Counts":
        encoded = cells.dictionary_encode(null_encoding="encode")
        count = len(encoded.dictionary)
        if count > MOST_VALUES:
            return Counts(None)
        places = encoded.indices.to_numpy() * k + labels
        sums = [np.bincount(places, w, count * k).reshape(count, k) for w in (None, weights)]
        return Counts(dict(zip(encoded.dictionary.to_pylist(), np.stack(sums, 1), strict=True)))

    def __add__(self, other: "Counts") -> "Counts":
        if self.by_value is None or other.by_value is None:
            return Counts(None)
        merged = add(self.by_value, other.by_value)
        return Counts(merged if len(merged) <= MOST_VALUES else None)

    def shares(self, shown: Array, fewest: int) -> Shares | None:
        """In the clusters that are `shown`. Values with under `fewest` rows there are pooled."""
        if (by_value := self.by_value) is None:
            return None
        ranked = sorted(by_value, key=lambda value: (-by_value[value][1].sum(), value or ""))
        common = [value for value in ranked if by_value[value][0] @ shown >= fewest]
        weights = {MISSING if value is None else value: by_value[value][1] for value in common}
        if rare := by_value.keys() - common:
            weights[OTHER] = sum(by_value[value][1] for value in rare)
        table = np.array(list(weights.values())).T * shown[:, None]
        with np.errstate(invalid="ignore"):
            shares = table / table.sum(axis=1, keepdims=True), table.sum(axis=0) / table.sum()
        return Shares(list(weights), *shares)
