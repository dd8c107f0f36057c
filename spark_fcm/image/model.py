"""Centres for images: fitted by the common solver, ordered dark to bright, saved and loaded."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_fcm.core import saved
from spark_fcm.core.codec import Stored, decode, encode
from spark_fcm.core.dataset import Dataset, block_size
from spark_fcm.core.errors import ModelError, SettingsError
from spark_fcm.core.fit import fit
from spark_fcm.core.model import Model
from spark_fcm.core.rows import Array
from spark_fcm.core.secrets import redact
from spark_fcm.image.bands import Bands
from spark_fcm.image.gaps import Gaps, smallest_gap
from spark_fcm.image.offset import PIXEL_VARIANT
from spark_fcm.image.places import files_at
from spark_fcm.image.settings import ImageSettings

_CLASS = "spark_fcm.image.ImageModel"
_SPATIAL = ("spatial", "strength", "window")


@dataclass(frozen=True)
class ImageModel(Stored, tag="image-model"):
    """Gives each class the same number in every image. `given` are the settings of its fit."""

    fitted: Model
    bands: Bands
    gaps: Gaps
    given: dict[str, Any]

    @staticmethod
    def fit(
        data: Dataset, bands: Bands, settings: ImageSettings, gaps: Gaps | None
    ) -> "ImageModel":
        """From the rows of `Prepared` images, and the gaps that their noise was held against."""
        fitted = fit(data, settings.for_solver(), PIXEL_VARIANT)
        order = np.argsort(bands.brightness(fitted.centers[:, :-1]), kind="stable")
        given = {name: getattr(settings, name) for name in sorted(settings.given)}
        given |= {"k": fitted.k, "m": fitted.summary.m, "color": settings.color}
        gap = smallest_gap(bands.restore(fitted.centers[:, :-1]))
        return ImageModel(fitted.reordered(order), bands, gaps or Gaps(gap, gap), given)

    @property
    def k(self) -> int:
        return self.fitted.k

    @property
    def m(self) -> float:
        return self.fitted.summary.m

    @property
    def converged(self) -> bool:
        return self.fitted.summary.converged

    @property
    def centers(self) -> Array:
        """(k, bands), in the image's units."""
        return self.bands.restore(self.fitted.centers[:, :-1])

    def settings(self, values: Mapping[str, Any]) -> ImageSettings:
        """Its own settings, under those that are given now. Only the spatial method may change."""
        own = dict(self.given)
        if "spatial" in values:
            own = {name: value for name, value in own.items() if name not in _SPATIAL}
        settings = ImageSettings.of({**own, **values})
        for name, option in ImageSettings.options().items():
            if option.shapes_model and getattr(settings, name) not in (own[name], "auto"):
                raise SettingsError(
                    f"{name} is {getattr(settings, name)!r}, but the model has {own[name]!r}. "
                    f"Leave {name} unset."
                )
        return settings

    def score(self, rows: Array, output: str) -> Array:
        """An output of the core model, as int32 or float32."""
        labels = output == "prediction"
        result = np.empty(len(rows), np.int32) if labels else np.empty((len(rows), self.k), "f4")
        size = 4 * block_size(self.k)
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            result[part] = self.fitted.score(rows[part], (output,)).values[output]
        return result

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        location = os.fspath(path)
        files = files_at(location)
        if not overwrite and files.exists(location):
            raise FileExistsError(
                f"{redact(location)} already exists. To replace a model, pass overwrite=True."
            )
        saved.save(files, location, {"class": _CLASS}, encode(self), overwrite)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "ImageModel":
        location = os.fspath(path)
        metadata, content = saved.load(files_at(location), location)
        if metadata.get("class") != _CLASS:
            raise ModelError(f"{redact(location)} holds a model of tables, not of images.")
        return decode(content)
