"""One image file, from its bytes to its results. This runs on the executors."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from spark_fcm.core.errors import DataError, SettingsError
from spark_fcm.core.rows import Array
from spark_fcm.image.bands import Bands
from spark_fcm.image.formats import open_picture
from spark_fcm.image.formats.picture import Picture
from spark_fcm.image.formats.raster import png
from spark_fcm.image.model import ImageModel
from spark_fcm.image.overlay import overlay
from spark_fcm.image.pixels import Pixels
from spark_fcm.image.places import Place
from spark_fcm.image.segmentation import segment_pixels
from spark_fcm.image.settings import FileSettings, ImageSettings
from spark_fcm.image.sources import LABELS, MEMBERSHIPS, OVERLAYS, Listing, Source, stem
from spark_fcm.image.spatial import Spatial


@dataclass(frozen=True)
class Reader:
    """`masks` is one file for all images, or a folder with each image's mask listed by its stem."""

    root: Place
    settings: FileSettings
    masks: Place | None = None
    mask_paths: dict[str, str] | None = None

    @staticmethod
    def of(root: Place, settings: FileSettings) -> "Reader":
        if settings.mask is None:
            return Reader(root, settings)
        if (place := Place.of(settings.mask)).is_file:
            return Reader(root, settings, place)
        masks = Listing.of(settings.mask)
        return Reader(root, settings, masks.root, {s.output: s.path for s in masks.sources})

    def bands(self, source: Source, color: str) -> Bands:
        """From the header alone."""
        with self._open(self.root / source.path) as picture:
            return Bands.of(picture.bands, picture.dtype, color)

    def read(self, source: Source) -> tuple[Picture, Pixels]:
        with self._open(self.root / source.path) as picture:
            pixels = picture.decode()
        return picture, pixels if self.masks is None else pixels.within(self._mask(source, picture))

    def _open(self, place: Place) -> AbstractContextManager[Picture]:
        return open_picture(place, self.settings.bands_axis, self.settings.max_pixels)

    def _mask(self, source: Source, image: Picture) -> Array:
        place = self.masks
        assert place
        if self.mask_paths is not None:
            path = self.mask_paths.get(source.name) or self.mask_paths.get(stem(source.name))
            if path is None:
                raise DataError(f"The folder of masks has no mask {stem(source.name)!r}.")
            place /= path
        try:
            with open_picture(
                place, None if len(image.space) == 3 else "auto", self.settings.max_pixels
            ) as picture:
                mask = picture.decode()
        except DataError as error:
            raise DataError(f"Its mask is at fault. {error}") from None
        affines = [each.affine for each in (image, picture) if each.affine is not None]
        if len(affines) == 2 and not np.allclose(affines[0], affines[1], atol=0.01):
            raise DataError("The mask has another affine than the image. Resample it first.")
        return mask.scatter((mask.gather(mask.values) != 0).max(axis=1), False)


@dataclass(frozen=True, slots=True)
class Segmented:
    """What is kept of one image. `files` are relative to the output folder."""

    name: str
    files: list[str]
    sizes: list[int]
    centers: list[list[float]]
    pixel_size: tuple[float, str]
    spatial: Spatial
    converged: bool


@dataclass(frozen=True, slots=True)
class Failed:
    name: str
    reason: str


@dataclass(frozen=True)
class Segmenter:
    """Writes each image's results into `output`. With no `model`, each gets its own centres."""

    reader: Reader
    settings: ImageSettings
    model: ImageModel | None
    output: Place

    def __call__(self, source: Source) -> Segmented | Failed:
        return self.with_model(source)[0]

    def with_model(self, source: Source) -> tuple[Segmented | Failed, ImageModel | None]:
        """A fault of the image is a result. A fault of the output folder is raised."""
        if not self.output.is_folder:
            raise SettingsError("The executors do not see the output folder. Choose a shared one.")
        try:
            picture, pixels = self.reader.read(source)
            result = segment_pixels(pixels, self.settings, self.model)
            drawn = overlay(pixels, result.labels, result.model.k, picture.as_slices)
            encoded = {LABELS: picture.encode(result.labels.astype(np.uint8)), OVERLAYS: png(drawn)}
            if self.reader.settings.memberships:
                encoded[MEMBERSHIPS] = picture.encode(result.membership)
        except DataError as error:
            return Failed(source.name, str(error)), None
        except MemoryError:
            return Failed(source.name, "There is not enough memory to segment it."), None
        files = {
            f"{kind}/{source.output}{each.suffix}": each.data for kind, each in encoded.items()
        }
        for path, data in files.items():
            (self.output / path).write(data)
        kept = Segmented(
            source.name,
            list(files),
            result.sizes.tolist(),
            result.centers.tolist(),
            picture.pixel_size,
            result.spatial,
            result.model.converged,
        )
        return kept, result.model
