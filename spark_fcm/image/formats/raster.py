"""PNG and JPEG."""

import io
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from spark_fcm.core.rows import Array
from spark_fcm.image.formats.picture import Encoded, Picture, opaque, upright
from spark_fcm.image.pixels import ChannelAxis, Pixels

_PNG, _JPEG = b"\x89PNG", b"\xff\xd8\xff"


class Raster(Picture):
    signatures = (_PNG, _JPEG)

    def __init__(self, file: BinaryIO, channel_axis: ChannelAxis) -> None:
        header = file.read(26)
        file.seek(0)
        self._file = file
        # Image.open would apply Pillow's own limit on pixels, which is one global for the process.
        if header.startswith(_PNG):
            self._image: Image.Image = PngImagePlugin.PngImageFile(file)
            bits, colour = header[24], header[25] & 2
        else:
            self._image = JpegImagePlugin.JpegImageFile(file)
            bits, colour = 8, self._image.mode != "L"
        self.space, self.bands = self._image.size[::-1], 3 if colour else 1
        self.dtype = np.dtype(np.uint16 if bits == 16 else np.uint8)

    def decode(self) -> Pixels:
        image = self._image
        if self.dtype == np.uint16:  # Pillow keeps only the upper 8 bits of a colour
            import imagecodecs

            self._file.seek(0)
            values = imagecodecs.png_decode(self._file.read())
        else:
            image.load()  # which may move the transparency into the palette
            mode = ("RGB" if self.bands == 3 else "L") + "A" * image.has_transparency_data
            values = np.asarray(image.convert(mode))
        values = upright(np.atleast_3d(values), image.getexif().get(ExifTags.Base.Orientation))
        return opaque(values, self.bands if values.shape[-1] > self.bands else None)

    def encode(self, result: Array) -> Encoded:
        return png(result) if result.ndim == 2 else super().encode(result)


def png(array: Array) -> Encoded:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, "PNG", compress_level=2)
    return Encoded(".png", buffer.getvalue())
