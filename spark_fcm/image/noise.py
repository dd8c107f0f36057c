"""The choice of a spatial method, from the windows around a few thousand pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_fcm.core.rows import Array, generator
from spark_fcm.image.gaps import Gaps
from spark_fcm.image.pixels import Pixels
from spark_fcm.image.settings import BLENDS, MEASURED, ImageSettings
from spark_fcm.image.spatial import SALT_AND_PEPPER, Spatial, binomial

_REACH = 3  # the wide window is 7 pixels across
_FEWEST_WINDOWS = 32
_MAD = 1.4826  # a Gaussian's standard deviation over its median absolute deviation
# These are in units of the gap between the two closest classes.
_HARMLESS_NOISE = 1 / 7  # takes one pixel in 4,000 over a border
_HEAVY_NOISE = 1 / 4  # takes one pixel in 40 over it
_FLAT = 0.2  # the detail, at the scale of the wide window, below which an image is regions
_CALM = 1 / 12  # what the blur of "regions" leaves of the noise
_MOST_AVERAGED = 100  # pixels, by that blur
_IMPULSE_SHARE = 0.003


def choose_spatial(pixels: Pixels, settings: ImageSettings, gaps: Gaps | None) -> Spatial:
    """`gaps` are those of shared classes, of which this image may show only some."""
    method, window = settings.spatial, settings.window
    if method not in MEASURED:
        return Spatial(method, settings.strength if method in BLENDS else 0.0, window)
    windows = Windows.draw(pixels, settings.seed)
    if len(windows.center) < _FEWEST_WINDOWS:
        return Spatial("off" if method == "auto" else method, window=window)
    noise, impulses = windows.noise, windows.impulses
    if not noise and not impulses:
        return Spatial("off" if method == "auto" else method, 0.0, window, noise)
    gaps = gaps or Gaps.of(windows.sample, settings.k)
    gap, quiet_gap = (each * pixels.bands**0.5 for each in (gaps.raw, gaps.quiet))
    heavy = impulses or windows.noises.max() > _HEAVY_NOISE * gap
    if method == "regions" or (heavy and windows.is_flat(quiet_gap)):
        method, strength = "regions", windows.blur(quiet_gap)
    elif impulses:
        method, strength = "median", 9.0
    elif noise <= _HARMLESS_NOISE * gap:
        method, strength = "off", 0.0
    else:
        # No more smoothing than makes the noise harmless, nor than lowers the squared error.
        enough = (1 - _HARMLESS_NOISE * gap / noise) / (1 - windows.weights.max())
        share = min(enough, windows.best_share, 0.95)
        method, strength = "gaussian", round(float(share / (1 - share)), 2)
    return Spatial(method, strength, window, noise, impulses, gaps)


@dataclass(frozen=True)
class Windows:
    """`wide` is (n, cells, bands), with NaN outside the mask. `steps` is (cells, axes).

    The narrow window, 3 pixels across, lies wholly inside the image and the mask.
    """

    wide: Array
    steps: Array

    @staticmethod
    def draw(pixels: Pixels, seed: int) -> "Windows":
        space = np.array(pixels.space)
        axes = np.flatnonzero(space >= 3)
        if len(axes) < 2 or pixels.is_blank:
            return Windows(np.empty((0, 1, 1)), np.zeros((1, 1), int))
        steps = np.indices([2 * _REACH + 1] * len(axes)).reshape(len(axes), -1).T - _REACH
        count = np.clip(2**20 // (len(steps) * pixels.bands), 512, 8192)
        inside = None if pixels.inside is None else pixels.inside.ravel()
        among = int(space.prod()) if inside is None else np.flatnonzero(inside)
        drawn = np.unique(generator(seed, 6).choice(among, count))
        cells, valid = drawn[:, None], np.ones((len(drawn), len(steps)), bool)
        for axis, step in zip(axes, steps.T, strict=True):
            stride = space[axis + 1 :].prod()
            position = (drawn // stride % space[axis])[:, None] + step
            valid &= (position >= 0) & (position < space[axis])
            cells = cells + step * stride
        if inside is not None:
            valid &= inside.take(cells, mode="clip")
        whole = valid[:, abs(steps).max(axis=1) <= 1].all(axis=1)
        wide = pixels.values.reshape(-1, pixels.bands).take(cells[whole], axis=0, mode="clip")
        return Windows(np.where(valid[whole, :, None], wide.astype(float), np.nan), steps)

    @cached_property
    def _is_near(self) -> Array:
        return abs(self.steps).max(axis=1) <= 1

    @cached_property
    def narrow(self) -> Array:
        return self.wide[:, self._is_near]

    @property
    def center(self) -> Array:
        return self.wide[:, len(self.steps) // 2]

    def _kernel(self, along_one_axis: Array) -> Array:
        return along_one_axis[self.steps[self._is_near] + 1].prod(axis=1)

    @cached_property
    def weights(self) -> Array:
        return self._kernel(binomial(3))

    @cached_property
    def _grainy(self) -> Array:
        """The narrow windows that may show noise. A drawing, or a blanked background, repeats its
        values, and noise does not."""
        changes = np.count_nonzero(np.diff(np.sort(self.narrow, axis=1), axis=1), axis=1)
        varied = changes.max(axis=1) >= 4
        grainy = varied & ((np.diff(self.wide, axis=1) == 0).all(axis=2).mean(axis=1) < 1 / 3)
        enough = grainy.mean() >= max(0.05, varied.mean() / 2)
        return self.narrow[grainy] if enough else np.zeros_like(self.narrow[:1])

    @cached_property
    def _rough_noise(self) -> float:
        """A figure that neither impulses nor clipping move much."""
        center = self._grainy[:, self.narrow.shape[1] // 2]
        residuals = (center - np.median(self._grainy, axis=1))[
            ~self._is_extreme(center).all(axis=1)
        ]
        return _deviation(residuals) if len(residuals) else 0.0

    def _is_extreme(self, values: Array) -> Array:
        return (values <= self.center.min(axis=0)) | (values >= self.center.max(axis=0))

    @cached_property
    def impulses(self) -> str | None:
        """Their kind, if many pixels are far from all their neighbours. A line's are not."""
        steps = self.steps[self._is_near]
        # Among a voxel's 26 neighbours, one impulse nearly always finds another.
        moved = np.count_nonzero(steps, axis=1)
        around = self.narrow[:, (moved == 1) | ((moved == 2) & ~steps[:, :-2].any(axis=1))]
        beyond = abs(self.center - self.center.clip(around.min(axis=1), around.max(axis=1)))
        # The peak of a soft line stands out too, but its neighbours rise more than halfway to it.
        steep = 2 * beyond > abs(self.center - np.median(around, axis=1))
        far = max(0.2 * np.ptp(self.center, axis=0).max(), 4 * self._rough_noise)
        lone = self.center[(steep & (beyond > far)).any(axis=1)]
        if len(lone) <= max(_IMPULSE_SHARE * len(around), 4):
            return None
        return SALT_AND_PEPPER if self._is_extreme(lone).any(axis=1).mean() > 0.8 else "random"

    @cached_property
    def noise(self) -> float:
        return self._rough_noise if self.impulses else float(np.sqrt(np.mean(self.noises**2)))

    @cached_property
    def noises(self) -> Array:
        """From the second difference along every axis (Immerkær 1996), which cancels shading."""
        residuals = self._kernel(np.array([1, -2, 1]) / np.sqrt(6)) @ self._grainy
        # Noise may grow with the brightness, and one median would see only a quiet background.
        by_brightness = residuals[np.argsort(self._grainy.mean(axis=(1, 2)))]
        parts = np.array_split(by_brightness, min(len(residuals), 4))
        return np.array([_deviation(part) for part in parts])

    @property
    def best_share(self) -> float:
        """The t at which x + t(b − x) is nearest the noiseless image, by Stein's estimate."""
        residual = np.mean((self.center - self.weights @ self.narrow) ** 2)
        return float(self.noise**2 * (1 - self.weights.max()) / residual)

    def is_flat(self, gap: float) -> bool:
        """Whether the narrow window's mean is near the wide one's, but for what noise explains."""
        used = ~np.isnan(self.wide)
        if self.impulses == SALT_AND_PEPPER:
            used &= ~self._is_extreme(self.wide)
        values, near = np.where(used, self.wide, 0.0), self._is_near
        few, many = (np.maximum(part.sum(axis=1), 1) for part in (used[:, near], used))
        difference = values[:, near].sum(axis=1) / few - values.sum(axis=1) / many
        excess = (difference**2 - self.noise**2 * (1 / few - 1 / many)) * used[:, near].any(axis=1)
        return bool(excess.sum(axis=1).mean() < (_FLAT * gap) ** 2)

    def blur(self, gap: float) -> float:
        """The σ of a Gaussian blur that leaves so little noise that even a small class shows."""
        averaged = min((self.noise / (_CALM * gap)) ** 2, _MOST_AVERAGED)
        sigma = averaged ** (1 / self.steps.shape[1]) / (2 * np.sqrt(np.pi))
        return round(float(sigma), 2) if averaged > 2 else 0.0

    @property
    def sample(self) -> Array:
        """For `Gaps.of`."""
        return np.stack([self.center, np.median(self.narrow, axis=1)])


def _deviation(residuals: Array) -> float:
    """A robust standard deviation of (n, bands) residuals, pooled over the bands."""
    return _MAD * float(np.sqrt(np.mean(np.median(abs(residuals), axis=0) ** 2)))
