"""Image segmentation. `segment` works in memory and needs no Java."""

from importlib.util import find_spec

if not find_spec("skimage"):  # it brings SciPy, Pillow and tifffile
    raise ModuleNotFoundError(
        "Images need the extra 'image', on the executors too: pip install 'spark-fcm[image]'",
        name="skimage",
    )

from spark_fcm.image.model import ImageModel
from spark_fcm.image.prepared import Segmentation
from spark_fcm.image.segmentation import segment

__all__ = ["ImageModel", "Segmentation", "segment"]
