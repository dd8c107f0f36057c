"""The classes in colour, over the image in grey."""

import colorsys
import math
from collections.abc import Callable

import numpy as np

from spark_fcm.core.rows import Array
from spark_fcm.image.pixels import Pixels

# Okabe and Ito's colours, which people with any kind of colour vision can tell apart.
_FIRST = ("0072b2", "d55e00", "f0e442", "009e73", "cc79a7", "56b4e9", "e69f00")
_SLICES = 9


def palette(k: int) -> Array:
    """(k, 3) uint8. Further hues lie a golden angle apart."""
    first = [list(bytes.fromhex(colour)) for colour in _FIRST]
    further = [colorsys.hsv_to_rgb(0.382 * j % 1, 0.9 - 0.2 * (j % 3), 230) for j in range(k)]
    return np.array([*first, *further][:k]).astype(np.uint8)


def overlay(pixels: Pixels, labels: Array, k: int, as_slices: Callable[[Array], Array]) -> Array:
    """(rows, columns, 3) uint8. A volume is shown as a sheet of evenly spaced slices."""
    grey = pixels.values.mean(axis=-1, dtype=np.float32)
    inside = grey[labels >= 0]
    low, high = (
        np.percentile(inside[:: len(inside) // 2**16 | 1], (0.5, 99.5)) if inside.size else (0, 1)
    )
    if labels.ndim == 3:
        grey, labels = as_slices(grey), as_slices(labels)
        used = np.flatnonzero((labels >= 0).any(axis=(1, 2))) if inside.size else np.zeros(1, int)
        count = min(len(used), _SLICES)
        shown = used[((np.arange(count) + 0.5) * len(used) / count).astype(int)]
        grey, labels = _sheet(grey[shown], low), _sheet(labels[shown], -1)
    grey = np.nan_to_num((grey - np.float32(low)) / np.float32(high - low or 1)).clip(0, 1)
    tints = np.vstack([palette(k) * 0.6, np.zeros(3)]).astype(np.uint8)  # the last is for −1
    return tints[labels] + (grey * 102).astype(np.uint8)[..., None]


def _sheet(slices: Array, blank: float) -> Array:
    count, height, width = slices.shape
    columns = math.ceil(math.sqrt(count))
    cells = np.full((math.ceil(count / columns) * columns, height, width), blank, slices.dtype)
    cells[:count] = slices
    return cells.reshape(-1, columns, height, width).swapaxes(1, 2).reshape(-1, columns * width)
