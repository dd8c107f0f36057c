"""A block of weighted rows, in the input's units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_SIGN_BIT = np.int64(-(2**63))


@dataclass(frozen=True)
class Rows:
    """`x` is (n, p) float64, with NaN for a missing cell. `w` is (n,), or None for all ones."""

    x: Array
    w: Array | None = None

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, which: slice | Array) -> "Rows":
        return Rows(self.x[which], None if self.w is None else self.w[which])

    @property
    def weights(self) -> Array:
        return np.ones(len(self)) if self.w is None else self.w

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        x = np.concatenate([part.x for part in parts])
        return Rows(x, np.concatenate([part.weights for part in parts]))

    def blocks(self, size: int) -> Iterator["Rows"]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def checksum(self) -> int:
        """A sum of all the bits, modulo 2⁶⁴: the same for any order and split of the rows."""
        arrays = [self.x] if self.w is None else [self.x, self.w]
        return sum(int(array.view(np.uint64).sum()) for array in arrays) % 2**64

    def distinct(self) -> "Rows":
        """Equal rows merged into one, with their weights added, in lexicographic order.

        What is computed from these depends neither on the order of the input, nor on whether a
        row was repeated or weighted.
        """
        bits = np.ascontiguousarray(self.x + 0.0).view(np.int64)  # -0.0 + 0.0 is 0.0
        bits ^= (bits >> 63) | _SIGN_BIT  # as big-endian bytes, these sort as the numbers do
        keys = bits.byteswap(inplace=True).view(f"V{8 * self.x.shape[1]}").ravel()
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        return Rows(self.x[first], np.bincount(group, self.weights))


def generator(*seeds: int) -> np.random.Generator:
    return np.random.default_rng([seed % 2**64 for seed in seeds])
