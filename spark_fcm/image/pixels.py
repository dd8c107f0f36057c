"""An array as an image: which axes are space, which holds the bands, and which pixels count."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy
from numpy.typing import ArrayLike

from spark_fcm.core.errors import DataError, SettingsError
from spark_fcm.core.rows import Array

ChannelAxis = int | Literal["auto"] | None
_LARGEST = 1e18  # its square fits a float32
_SHORT = 8  # an axis below this length is as likely to hold bands as slices


def band_axis(shape: tuple[int, ...], channel_axis: ChannelAxis) -> int | None:
    """The axis that holds the bands, or None for a grey image."""
    if channel_axis == "auto":
        axis = _guessed_band_axis(shape)
    elif channel_axis is None:
        axis = None
    elif isinstance(channel_axis, int | np.integer) and -len(shape) <= channel_axis < len(shape):
        axis = int(channel_axis) % len(shape)
    else:
        raise SettingsError(f"channel_axis is {channel_axis!r}, but the shape is {shape}.")
    dimensions = len(shape) - (axis is not None)
    if dimensions not in (2, 3):
        raise DataError(f"An image has 2 or 3 axes of space, but shape {shape} has {dimensions}.")
    return axis


def _guessed_band_axis(shape: tuple[int, ...]) -> int | None:
    if len(shape) not in (3, 4):
        return None
    *others, last = shape
    if last == 1 or (last == 3 and (len(shape) == 4 or others[0] > 4)):
        return len(others)
    if len(shape) == 3 and min(shape) >= _SHORT and 4 * last >= min(others):
        return None
    volume = ", or to None for a grey volume" if len(shape) == 3 else ""
    alpha = " If the fourth band is transparency, leave it out." if last == 4 else ""
    raise DataError(
        f"Shape {shape} is ambiguous. Set channel_axis to the axis that holds the bands, "
        f"such as -1 or 0{volume}.{alpha}"
    )


@dataclass(frozen=True)
class Pixels:
    """`values` is (*space, bands). `inside` is (*space), or None where every pixel counts."""

    values: Array
    inside: Array | None = None

    @staticmethod
    def of(
        image: ArrayLike, mask: ArrayLike | None = None, channel_axis: ChannelAxis = "auto"
    ) -> "Pixels":
        values = _numbers(np.asarray(image))
        if channel_axis == "auto" and mask is not None and np.shape(mask) == values.shape:
            channel_axis = "auto" if values.shape[-1:] == (3,) else None  # a mask has no bands
        axis = band_axis(values.shape, channel_axis)

        def bands_last(array: Array) -> Array:
            return array[..., None] if axis is None else np.moveaxis(array, axis, -1)

        pixels = Pixels(np.ascontiguousarray(bands_last(values)))
        if not values.size:
            raise DataError(f"The image is empty: its shape is {values.shape}.")
        if isinstance(image, np.ma.MaskedArray):
            pixels = pixels.within(~np.any(bands_last(np.ma.getmaskarray(image)), axis=-1))
        if values.dtype.kind == "f" and not (finite := np.isfinite(pixels.values)).all():
            pixels = pixels.within(finite.all(axis=-1))
        return pixels if mask is None else pixels.within(mask)

    @property
    def space(self) -> tuple[int, ...]:
        return self.values.shape[:-1]

    @property
    def bands(self) -> int:
        return self.values.shape[-1]

    @property
    def is_blank(self) -> bool:
        return self.inside is not None and not self.inside.any()

    def within(self, mask: ArrayLike) -> "Pixels":
        """Only the pixels at which `mask` is neither 0 nor NaN."""
        mask = np.asarray(mask)
        if mask.shape != self.space:
            raise DataError(f"The mask has shape {mask.shape}, but the image has {self.space}.")
        inside = (mask != 0) & (mask == mask)
        if self.inside is not None:
            inside &= self.inside
        return replace(self, inside=None if inside.all() else inside)

    def check_range(self) -> None:
        if self.values.dtype.kind != "f":
            return
        values = self.gather(self.values)
        extreme = float(max(values.min(initial=0), values.max(initial=0), key=abs))
        if abs(extreme) > _LARGEST:
            raise DataError(
                f"The image holds {extreme:g}, but values may reach only ±{_LARGEST:g}. "
                "If that marks missing data, mask it or make it NaN."
            )

    def as_grey_if_it_is(self) -> "Pixels":
        """Three equal bands as one: their noise is one and the same."""
        if self.bands != 3:
            return self
        rows = self.values.reshape(-1, 3)
        grey = all((part[:, 1:] == part[:, :1]).all() for part in (rows[::1009], rows))
        return replace(self, values=self.values[..., :1].copy()) if grey else self

    def gather(self, field: Array) -> Array:
        """From (*space, c) to (n, c), for the n pixels inside."""
        return field.reshape(-1, field.shape[-1]) if self.inside is None else field[self.inside]

    def scatter(self, rows: Array, outside: float) -> Array:
        """From (n, ...) back to (*space, ...)."""
        if self.inside is None:
            return rows.reshape(self.space + rows.shape[1:])
        field = np.full(self.space + rows.shape[1:], outside, rows.dtype)
        field[self.inside] = rows
        return field

    def padded(self, field: Array) -> Array:
        """`field`, with each pixel outside copied from the nearest inside, so that no filter
        carries what is masked over the mask's edge."""
        if self.inside is None:
            return field
        nearest = scipy.ndimage.distance_transform_edt(
            ~self.inside, return_distances=False, return_indices=True
        )
        return field[tuple(nearest)]


def check_numeric(dtype: np.dtype) -> None:
    if dtype.kind not in "buif":
        raise DataError(f"An image holds integers or floats, but this one holds {dtype}.")


def _numbers(array: Array) -> Array:
    """In a type that the filters take."""
    check_numeric(array.dtype)
    if array.dtype.kind == "b":
        return array.astype(np.uint8)
    if array.dtype.kind == "f":
        return array.astype(np.float32 if array.itemsize <= 4 else np.float64, copy=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
