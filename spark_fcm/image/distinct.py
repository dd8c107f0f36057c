"""Equal pixels merged into one weighted row, and the way back from those rows to the pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from spark_fcm.core.rows import Array

_CHUNK = 2**16  # NumPy widens an index to 64 bits first; a chunk of that stays in the cache
_PROBE = 2**15


@dataclass(frozen=True)
class Distinct:
    """`values` is (d, bands) and `counts` (d,). Pixel i has the row `lookup[keys[i]]`.

    Without `lookup` the keys are the rows' numbers, and without `keys` each pixel is its own row.
    """

    values: Array
    counts: Array
    keys: Array | None = None
    lookup: Array | None = None

    @staticmethod
    def of(pixels: Array) -> "Distinct":
        """From (n, bands) values."""
        pixels = np.ascontiguousarray(pixels)
        size = pixels.shape[1] * pixels.itemsize
        if not len(pixels):
            return Distinct(pixels, np.ones(0))
        if size <= 2:
            return _by_counting(pixels, size)
        if size == 3:
            return _by_sorting(pixels)
        probe = _by_hashing(np.ascontiguousarray(pixels[:: len(pixels) // _PROBE | 1]), size)
        if len(pixels) > _PROBE and len(probe.counts) > 0.97 * probe.counts.sum():
            return Distinct(pixels, np.ones(len(pixels)))  # too few repeats to pay for the search
        return _by_hashing(pixels, size)

    def spread(self, table: Array) -> Array:
        """From an entry for each row, (d, ...), to one for each pixel, (n, ...)."""
        if self.keys is None:
            return table
        if self.lookup is not None and len(self.lookup) <= _CHUNK:
            return _taken(table[self.lookup], self.keys)
        return _taken(table, self._numbers)

    @cached_property
    def _numbers(self) -> Array:
        """Each pixel's row. A large lookup misses the cache, so it is gone through only once."""
        assert self.keys is not None
        return self.keys if self.lookup is None else _taken(self.lookup, self.keys)


def _taken(table: Array, rows: Array) -> Array:
    result = np.empty((len(rows), *table.shape[1:]), table.dtype)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        table.take(rows[part], axis=0, out=result[part], mode="clip")
    return result


def _lookup(present: Array, span: int) -> Array:
    lookup = np.zeros(span, np.int32)
    lookup[present] = np.arange(len(present))
    return lookup


def _by_counting(pixels: Array, size: int) -> Distinct:
    keys, span = pixels.view(f"u{size}").ravel(), 256**size
    counts, step = np.zeros(span), _CHUNK * size**2
    for start in range(0, len(keys), step):
        counts += np.bincount(keys[start : start + step], minlength=span)
    present = np.flatnonzero(counts)
    values = present.astype(keys.dtype)[:, None].view(pixels.dtype)
    return Distinct(values, counts[present], keys, _lookup(present, span))


def _by_sorting(pixels: Array) -> Distinct:
    """Three bytes a pixel: sorting their keys beats counting into 2²⁴ bins."""
    keys = np.zeros(len(pixels), "<u4")
    keys.view(np.uint8).reshape(-1, 4).T[:3] = pixels.view(np.uint8).T
    present, counts = np.unique(keys, return_counts=True)
    values = present.view(pixels.dtype).reshape(-1, 4)[:, :3]
    return Distinct(values, counts.astype(float), keys, _lookup(present, 2**24))


def _by_hashing(pixels: Array, size: int) -> Distinct:
    kind = {4: pa.uint32(), 8: pa.uint64()}.get(size, pa.binary(size))
    encoded = pa.Array.from_buffers(kind, len(pixels), [None, pa.py_buffer(pixels)])
    encoded = encoded.dictionary_encode()
    keys, cells = encoded.indices.to_numpy(), len(encoded.dictionary) * pixels.shape[1]
    values = np.frombuffer(encoded.dictionary.buffers()[1], pixels.dtype, cells)
    return Distinct(values.reshape(-1, pixels.shape[1]), np.bincount(keys).astype(float), keys)
