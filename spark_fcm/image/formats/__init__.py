"""Image files. Each is known by its first bytes, and measured before it is decoded."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from spark_fcm.core.errors import DataError
from spark_fcm.image.formats.nifti import Nifti
from spark_fcm.image.formats.npy import Npy
from spark_fcm.image.formats.picture import Picture
from spark_fcm.image.formats.raster import Raster
from spark_fcm.image.formats.tiff import Tiff
from spark_fcm.image.pixels import ChannelAxis
from spark_fcm.image.places import Place

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".nii", ".nii.gz", ".npy")
FORMATS = "PNG, JPEG, TIFF, NIfTI or .npy"


@contextmanager
def open_picture(place: Place, channel_axis: ChannelAxis, max_pixels: int) -> Iterator[Picture]:
    """Whatever goes wrong with the file, inside the block too, is a DataError."""
    try:
        with place.open() as file:
            picture = _reader(file)(file, channel_axis)
            _check_size(picture, max_pixels)
            yield picture
    except DataError:
        raise
    except Exception as error:  # each decoder has errors of its own
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise DataError(
            f"The file cannot be read: {' '.join(reason.split()).rstrip('.')}."
        ) from error


def _reader(file: BinaryIO) -> type[Picture]:
    start = file.read(8)
    file.seek(0)
    for reader in (Raster, Tiff, Nifti, Npy):
        if start.startswith(reader.signatures):
            return reader
    raise DataError(f"The file is not {FORMATS}." if start else "The file is empty.")


def _check_size(picture: Picture, max_pixels: int) -> None:
    times = math.ceil(picture.bands / 4)
    if (count := math.prod(picture.space) * times) > max_pixels:
        bands = f" in {picture.bands:,} bands, which count as {count:,}" if times > 1 else ""
        raise DataError(
            f"The image has {' × '.join(map(str, picture.space))} pixels{bands}, more than the "
            f"limit of {max_pixels:,}. If there is memory for it, raise maxPixels."
        )
