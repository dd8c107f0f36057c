"""NumPy's own format, which does not say what its axes mean."""

from typing import BinaryIO

from numpy.lib import format as npy

from spark_fcm.image.formats.picture import Picture
from spark_fcm.image.pixels import ChannelAxis, Pixels, band_axis, check_numeric


class Npy(Picture):
    signatures = (npy.MAGIC_PREFIX,)

    def __init__(self, file: BinaryIO, channel_axis: ChannelAxis) -> None:
        first = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
        check_numeric(dtype)
        self._file, self._axis, self.dtype = file, band_axis(shape, channel_axis), dtype
        self.space = tuple(length for axis, length in enumerate(shape) if axis != self._axis)
        self.bands = 1 if self._axis is None else shape[self._axis]

    def decode(self) -> Pixels:
        self._file.seek(0)
        return Pixels.of(npy.read_array(self._file, allow_pickle=False), None, self._axis)
