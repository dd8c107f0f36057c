"""How far apart the two closest classes are, which is the yardstick for noise."""

from dataclasses import dataclass

import numpy as np

from spark_fcm.core.codec import Stored
from spark_fcm.core.points import Points, center_gaps
from spark_fcm.core.relocation import place
from spark_fcm.core.rows import Array, Rows, generator

_ONE_CLASS = 1e100  # no noise comes near it, and JSON can hold it


@dataclass(frozen=True)
class Gaps(Stored, tag="image-gaps"):
    """Root mean squares over the bands, so that grey has the same gaps as grey stored as colour.

    Noise drives the centres of `raw` pixels apart. `quiet` is for the medians of their windows.
    """

    raw: float
    quiet: float

    @staticmethod
    def of(sample: Array, k: int) -> "Gaps":
        """From (2, n, bands): some pixels, and their windows' medians."""
        return Gaps(*(_of_classes(values, k) for values in sample))


def smallest_gap(centers: Array) -> float:
    return float(np.sqrt(center_gaps(centers - centers[0]).min() / centers.shape[1]))


def _of_classes(values: Array, k: int) -> float:
    rows = Rows(values - values[0]).distinct()
    if len(rows) < 2:
        return _ONE_CLASS
    return smallest_gap(place(Points.of(rows.x, rows.w), min(k, len(rows)), generator(0)))
