"""Image segmentation. `segment` works in memory and needs no Java."""

from spark_fcm.image.model import ImageModel
from spark_fcm.image.prepared import Segmentation
from spark_fcm.image.segmentation import segment

__all__ = ["ImageModel", "Segmentation", "segment"]
