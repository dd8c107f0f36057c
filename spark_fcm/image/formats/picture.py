"""What every format gives: a header, the pixels on request, and results in its own kind of file."""

import io
from abc import ABC, abstractmethod
from typing import BinaryIO, ClassVar, NamedTuple

import numpy as np

from spark_fcm.core.rows import Array
from spark_fcm.image.pixels import ChannelAxis, Pixels


class Encoded(NamedTuple):
    suffix: str
    data: bytes


class Picture(ABC):
    """An open file, of which only the header has been read. `bands` leaves out transparency."""

    signatures: ClassVar[tuple[bytes, ...]]
    space: tuple[int, ...]
    bands: int
    dtype: np.dtype
    pixel_size: tuple[float, str] = (1.0, "px")
    affine: Array | None = None  # from voxels to the world

    @abstractmethod
    def __init__(self, file: BinaryIO, channel_axis: ChannelAxis) -> None: ...

    @abstractmethod
    def decode(self) -> Pixels: ...

    def encode(self, result: Array) -> Encoded:
        """(*space) uint8 labels, or (*space, k) float32 memberships."""
        buffer = io.BytesIO()
        np.save(buffer, result)
        return Encoded(".npy", buffer.getvalue())

    def as_slices(self, volume: Array) -> Array:
        """A volume's slices along the first axis, each the way up that people look at it."""
        return volume


def upright(array: Array, orientation: int | None) -> Array:
    """(..., rows, columns, bands), turned as an EXIF or TIFF orientation says."""
    if orientation in (5, 6, 7, 8):
        array = array.swapaxes(-3, -2)
    if orientation in (2, 3, 6, 7):
        array = array[..., ::-1, :]
    return array[..., ::-1, :, :] if orientation in (3, 4, 7, 8) else array


def opaque(values: Array, alpha: int | None) -> Pixels:
    """The pixels of (*space, bands) values, without the band `alpha` and where that is 0."""
    if alpha is None:
        return Pixels.of(values, None, -1)
    return Pixels.of(np.delete(values, alpha, axis=-1), values[..., alpha], -1)
