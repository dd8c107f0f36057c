"""What the bands mean: the space in which values are compared, and how bright a value is."""

import warnings
from dataclasses import dataclass

import numpy as np
import skimage

from spark_fcm.core.codec import Stored
from spark_fcm.core.errors import DataError
from spark_fcm.core.rows import Array

_LUMA = np.array([0.2126, 0.7152, 0.0722])  # ITU-R BT.709
_DEPTHS = {"uint8": "8-bit", "uint16": "16-bit"}


@dataclass(frozen=True)
class Bands(Stored, tag="image-bands"):
    """`white` is the input's value for white where colours are compared in Lab, and else None.

    `depth` is "8-bit" or "16-bit", where the values' type shows their scale.
    """

    count: int
    white: float | None = None
    depth: str | None = None

    @staticmethod
    def of(count: int, dtype: np.dtype, color: str) -> "Bands":
        depth = _DEPTHS.get(dtype.name)
        if color != "lab" or count == 1:
            return Bands(count, None, depth)
        if count != 3:
            raise DataError(f"color 'lab' needs red, green and blue, but there are {count} bands.")
        white = 1.0 if dtype.kind == "f" else 65535.0 if dtype.name == "uint16" else 255.0
        return Bands(count, white, depth)

    def suits(self, other: "Bands") -> bool:
        depths = {self.depth, other.depth} - {None}
        return self._takes(other.count) and len(depths) < 2

    def _takes(self, count: int) -> bool:
        return count == self.count or (count, self.count) == (1, 3)

    def admit(self, values: Array) -> None:
        """Refuse an image that centres with these bands say nothing about."""
        if not self._takes(values.shape[-1]):
            raise DataError(
                f"The centres are for {_in_words(self.count)} images, "
                f"but this one is {_in_words(values.shape[-1])}."
            )
        depth = _DEPTHS.get(values.dtype.name)
        if self.depth and values.dtype.kind == "f" and 0 < np.nanmax(values, initial=0) <= 1:
            depth = "floats from 0 to 1"
        if depth and self.depth and depth != self.depth:
            raise DataError(
                f"The centres are for {self.depth} images, but this one is {depth}, "
                "so its values have another scale."
            )

    def embed(self, values: Array) -> Array:
        """(n, bands) values as float64 coordinates. Among colour images, grey is a colour."""
        values = np.broadcast_to(values, (len(values), self.count)).astype(float)
        if self.white is None:
            return values
        if values.max(initial=0) > 4 * self.white:  # noise alone may pass white, but not by so much
            raise DataError(
                f"color 'lab' takes {self.white:g} for white in this image, but its values reach "
                f"{values.max():g}. Give 8-bit or 16-bit integers, or floats from 0 to 1."
            )
        return skimage.color.rgb2lab(values / self.white)

    def restore(self, coordinates: Array) -> Array:
        if self.white is None:
            return coordinates
        with warnings.catch_warnings(action="ignore"):  # a mean of colours may leave the gamut
            return skimage.color.lab2rgb(coordinates) * self.white

    def brightness(self, coordinates: Array) -> Array:
        if self.white is not None:
            return coordinates[:, 0]
        return coordinates @ _LUMA if self.count == 3 else coordinates.mean(axis=1)


def _in_words(count: int) -> str:
    return {1: "grey", 3: "colour"}.get(count, f"{count}-band")
