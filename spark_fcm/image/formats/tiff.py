"""TIFF: any depth, bands and stacks."""

import io
import math
from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from spark_fcm.core.errors import DataError
from spark_fcm.core.rows import Array
from spark_fcm.image.formats.picture import Encoded, Picture, opaque, upright
from spark_fcm.image.pixels import ChannelAxis, Pixels, band_axis

_ALPHA = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_ORIENTATION, _NO_DATA = 274, 42113  # tags; the second is GDAL's


class Tiff(Picture):
    signatures = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

    def __init__(self, file: BinaryIO, channel_axis: ChannelAxis) -> None:
        self._series = _whole_series(tifffile.TiffFile(file, name="image"))
        first = self._series[0]
        page = self._page = first.keyframe
        lengths = zip("I" + first.axes, (len(self._series), *first.shape), strict=True)
        axes, self._shape = zip(*((a, n) for a, n in lengths if n > 1 or a in "YX"), strict=True)
        banded = [index for index, axis in enumerate(axes) if axis in "SC"]
        # tifffile saves (rows, columns, 5) values as a stack of pages that are 5 pixels wide.
        if channel_axis != "auto" or (not banded and self._shape[-1] < 8):
            axis = band_axis(self._shape, channel_axis)
            banded = [] if axis is None else [axis]
        self._banded = banded
        self.space = tuple(n for index, n in enumerate(self._shape) if index not in banded)
        if len(self.space) > 3:
            raise DataError(
                f"The TIFF has the axes {''.join(axes)}, of shape {self._shape}, but an image has "
                "at most 3 of space. Save each time point as a file of its own."
            )
        self.bands, self.dtype = math.prod(self._shape[index] for index in banded), first.dtype
        extra = list(page.extrasamples)
        alphas = [self.bands - len(extra) + i for i, kind in enumerate(extra) if kind in _ALPHA]
        self._alpha = alphas[0] if alphas and self.bands == page.samplesperpixel else None
        self.bands -= self._alpha is not None
        # ImageJ stores a grey image's display colours as a palette.
        self._paletted = page.photometric == PHOTOMETRIC.PALETTE and not page.is_imagej
        self._inked = page.photometric == PHOTOMETRIC.SEPARATED and self.bands == 4
        if self._paletted or self._inked:
            self.bands = 3
        if self._paletted:
            self.dtype = np.dtype(np.uint8)

    def decode(self) -> Pixels:
        page, parts = self._page, [series.asarray() for series in self._series]
        values = (np.stack(parts) if len(parts) > 1 else parts[0]).reshape(self._shape)
        values = np.moveaxis(values, self._banded, range(-len(self._banded), 0))
        values = upright(values.reshape(*self.space, -1), page.tags.valueof(_ORIENTATION))
        pixels = opaque(values, self._alpha)
        if _NO_DATA in page.tags:
            pixels = pixels.within((pixels.values != page.nodata).any(axis=-1))
        return Pixels(self._as_light(pixels.values), pixels.inside)

    def _as_light(self, values: Array) -> Array:
        page = self._page
        white = 1.0 if values.dtype.kind == "f" else 2**page.bitspersample - 1
        if self._paletted:
            palette = page.colormap.T
            return (palette >> 8 if palette.max() > 255 else palette).astype("u1")[values[..., 0]]
        if self._inked:
            light = (white - values[..., :3]) * (1 - values[..., 3:] / np.float32(white))
            return light.astype(values.dtype)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            return (white - values).astype(values.dtype)
        return values

    def encode(self, result: Array) -> Encoded:
        axes = "ZYX"[-len(self.space) :]
        if result.ndim > len(self.space):
            result, axes = np.moveaxis(result, -1, -3), axes.replace("Y", "CY")
        buffer = io.BytesIO()
        tifffile.imwrite(
            buffer, result, photometric="minisblack", compression="zlib", metadata={"axes": axes}
        )
        return Encoded(".tif", buffer.getvalue())


def _whole_series(tiff: Any) -> list[Any]:
    """All but thumbnails. A stack that was saved page by page has one series for each."""
    # tifffile passes over the pages of a file that was cut short.
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)) or not tiff.series:
        raise DataError("The TIFF is truncated or damaged.")
    first, *others = tiff.series
    others = [series for series in others if not series.keyframe.is_reduced]
    if any((series.shape, series.dtype) != (first.shape, first.dtype) for series in others):
        raise DataError("The TIFF's pages differ in size or depth, so they are not one volume.")
    return [first, *others]
