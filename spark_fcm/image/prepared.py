"""An image as the weighted rows that the solver sees, and the way back from centres to labels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from spark_fcm.core.points import center_gaps, winners
from spark_fcm.core.rows import Array, Rows
from spark_fcm.image import spatial as methods
from spark_fcm.image.bands import Bands
from spark_fcm.image.distinct import Distinct
from spark_fcm.image.gaps import Gaps
from spark_fcm.image.model import ImageModel
from spark_fcm.image.noise import choose_spatial
from spark_fcm.image.offset import offset_rows
from spark_fcm.image.pixels import Pixels
from spark_fcm.image.settings import BLENDS, FILTERED, ImageSettings
from spark_fcm.image.spatial import Spatial

_STEEP = 4.0  # times the median squared slope; noise alone passes it at one pixel in 16


@dataclass(frozen=True, eq=False)
class Segmentation:
    """`labels` has the image's shape without its bands, and is −1 outside the mask."""

    labels: Array = field(repr=False)
    sizes: Array  # (k,) the pixels in each class
    spatial: Spatial
    model: ImageModel = field(repr=False)
    _membership: Callable[[], Array] = field(repr=False)

    @property
    def centers(self) -> Array:
        """(k, bands), dark to bright, in the image's units."""
        return self.model.centers

    @cached_property
    def membership(self) -> Array:
        """(*labels.shape, k) float32, 0 outside the mask. It is laid out on first use."""
        return self._membership()


@dataclass(frozen=True)
class Prepared:
    """`filtered` is what is clustered: (*space, bands), and for FCM_S the windows' bands too."""

    pixels: Pixels
    bands: Bands
    spatial: Spatial
    filtered: Array

    @staticmethod
    def of(
        pixels: Pixels, settings: ImageSettings, bands: Bands, gaps: Gaps | None = None
    ) -> "Prepared":
        pixels.check_range()
        pixels = pixels.as_grey_if_it_is()
        bands.admit(pixels.values)
        spatial = Spatial("off") if pixels.is_blank else choose_spatial(pixels, settings, gaps)
        values = pixels.values if spatial.method == "off" else pixels.padded(pixels.values)
        if spatial.method == "frfcm":
            values = methods.reconstructed(values)
        elif spatial.method == "regions":
            values = methods.blurred(methods.despeckled(values, spatial.impulses), spatial.strength)
        elif spatial.method in BLENDS:
            windows = methods.window_values(values, spatial.method, spatial.window)
            values = np.concatenate([values, windows], axis=-1)
        return Prepared(pixels, bands, spatial, values)

    @cached_property
    def training(self) -> Rows:
        """The rows to fit. A blurred edge lies between two classes and says nothing of either."""
        if self.spatial.method != "regions" or not self.spatial.strength:
            return self._rows
        slopes = methods.slopes(self.filtered)
        flat = slopes <= _STEEP * np.median(self.pixels.gather(slopes[..., None]))
        return self._rows_of(Distinct.of(self.pixels.within(flat).gather(self.filtered)))

    def labelled(self, model: ImageModel) -> Segmentation:
        if self.spatial.method in FILTERED:
            return self._by_filtered_memberships(model)
        classes = model.score(self._rows.x, "prediction")
        sizes = np.bincount(classes, self._rows.w, model.k).astype(np.int64)
        labels = self.pixels.scatter(self._distinct.spread(classes), -1)
        return Segmentation(labels, sizes, self.spatial, model, partial(self._memberships, model))

    @cached_property
    def _distinct(self) -> Distinct:
        return Distinct.of(self.pixels.gather(self.filtered))

    @cached_property
    def _rows(self) -> Rows:
        return self._rows_of(self._distinct)

    def _rows_of(self, distinct: Distinct) -> Rows:
        x, b = np.hsplit(distinct.values, [self.pixels.bands])
        windows = self.bands.embed(b) if b.size else None
        return Rows(
            offset_rows(self.bands.embed(x), windows, self.spatial.strength), distinct.counts
        )

    def _memberships(self, model: ImageModel) -> Array:
        table = model.score(self._rows.x, "membership")
        return self.pixels.scatter(self._distinct.spread(table), 0)

    def _planes(self, field: Array) -> Array:
        """From (*space, k) to (k, *space), ready to be filtered."""
        return np.ascontiguousarray(np.moveaxis(self.pixels.padded(field), -1, 0))

    def _by_filtered_memberships(self, model: ImageModel) -> Segmentation:
        u, inside = self._planes(self._memberships(model)), self.pixels.inside
        if self.spatial.method == "frfcm":
            u = methods.median_memberships(u, self.spatial.window)
        else:
            u = methods.settle_edges(u, self._planes(self._costs(model, u)), self.spatial.window)
        flat = u.reshape(model.k, -1)
        labels = winners(flat, flat.max(axis=0)).astype(np.int32).reshape(self.pixels.space)
        if inside is not None:
            labels[~inside], u[:, ~inside] = -1, 0
        sizes = np.bincount(labels.ravel() + 1, minlength=model.k + 1)[1:]
        return Segmentation(labels, sizes, self.spatial, model, partial(np.moveaxis, u, 0, -1))

    def _costs(self, model: ImageModel, u: Array) -> Array:
        """D/2σ² of the unfiltered pixels, (*space, k). σ is their spread around their classes."""
        values = self.pixels.gather(self.pixels.values)
        raw = Distinct.of(values)
        costs = raw.spread(model.score(offset_rows(self.bands.embed(raw.values)), "distances"))
        suspect = methods.suspects(values, self.spatial.impulses).any(axis=1, keepdims=True)
        few = slice(None, None, len(costs) // 2**16 | 1)
        own = self.pixels.gather(np.moveaxis(u, 0, -1))[few].argmax(axis=1)
        misses = np.take_along_axis(costs[few], own[:, None], axis=1)[:, 0].astype(float)
        # Clipping leaves many pixels right on their centre, so the median is only for impulses.
        spread = (
            1.4826 * np.median(misses) if self.spatial.impulses else np.sqrt(np.mean(misses**2))
        )
        least = np.sqrt(center_gaps(model.fitted.centers).min()) / 8
        costs /= np.float32(np.sqrt(2) * max(spread / np.sqrt(self.pixels.bands), least))
        costs **= 2
        np.minimum(costs, methods.IMPULSE_COST, out=costs, where=suspect)
        return self.pixels.scatter(costs, 0)
