"""NIfTI-1 and NIfTI-2. A result has its input's geometry."""

import gzip
import math
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from spark_fcm.core.errors import DataError
from spark_fcm.core.rows import Array
from spark_fcm.image.formats.picture import Encoded, Picture, opaque
from spark_fcm.image.pixels import ChannelAxis, Pixels

_GZIP = b"\x1f\x8b"
_FIRST, _SECOND = ((n.to_bytes(4, "little"), n.to_bytes(4, "big")) for n in (348, 540))
_UNITS = {"meter": "m", "micron": "µm"}  # viewers take an unknown unit for mm


class Nifti(Picture):
    """What lies beyond the third axis are bands, such as T1 and T2."""

    signatures = (_GZIP, *_FIRST, *_SECOND)

    def __init__(self, file: BinaryIO, channel_axis: ChannelAxis) -> None:
        import nibabel

        zipped = file.read(2) == _GZIP
        file.seek(0)
        stream: Any = gzip.GzipFile(fileobj=file) if zipped else file
        header_size = stream.read(4)
        stream.seek(0)
        if header_size not in _FIRST + _SECOND:
            raise DataError("The file is compressed, but what it holds is not NIfTI.")
        kind = nibabel.Nifti1Image if header_size in _FIRST else nibabel.Nifti2Image
        image: Any = kind.from_file_map(kind.make_file_map({"image": stream}), mmap=False)
        self._image, self._stream, self.affine = image, stream, image.affine
        stored, scaled = (
            image.get_data_dtype(),
            (image.dataobj.slope, image.dataobj.inter) != (1, 0),
        )
        self.space = image.shape[:3]
        self.bands = math.prod(image.shape[3:]) * (3 if stored.names else 1)
        self.dtype = np.dtype(np.uint8 if stored.names else np.float32 if scaled else stored)
        unit = _UNITS.get(image.header.get_xyzt_units()[0], "mm")
        size = math.prod(float(step) for step in image.header.get_zooms()[:3])
        self.pixel_size = size, f"{unit}^{len(self.space)}"

    def decode(self) -> Pixels:
        values = np.asarray(self._image.dataobj)
        self._stream.read(1)  # gzip compares its checksum only at the end
        colours = values.dtype.names or ()
        values = structured_to_unstructured(values) if colours else values
        return opaque(values.reshape(*self.space, -1), 3 if len(colours) == 4 else None)

    def encode(self, result: Array) -> Encoded:
        header, is_labels = self._image.header.copy(), result.ndim == len(self.space)
        if not is_labels and len(self.space) == 2:
            result = result[:, :, None]
        header.extensions.clear()
        header.set_data_dtype(result.dtype)
        header.set_intent("label" if is_labels else "none")
        header["cal_min"] = header["cal_max"] = 0
        # With no affine, nibabel leaves the qform, the sform and their codes as they are.
        image = type(self._image)(result, None, header)
        return Encoded(".nii.gz", gzip.compress(image.to_bytes(), 2, mtime=0))

    def as_slices(self, volume: Array) -> Array:
        return np.rot90(np.moveaxis(volume, 2, 0), axes=(1, 2))
