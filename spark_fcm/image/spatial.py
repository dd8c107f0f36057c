"""The spatial methods: what each does to the pixels before clustering, and to memberships after."""

from dataclasses import dataclass, field

import numpy as np
import scipy
import skimage

from spark_fcm.core.rows import Array
from spark_fcm.image.gaps import Gaps

SALT_AND_PEPPER = "salt and pepper"
# Of the Potts model in `settle_edges`, in units of log-likelihood.
IMPULSE_COST = 2.2  # the most that a pixel's own value can cost, where it may be an impulse
# What a class gains when the whole window is of it, in each sweep. The weak start dissolves the
# rim of a middle class that blurring leaves between a dark region and a bright one.
_AGREEMENTS = np.linspace(4, 18, 20, dtype=np.float32)


@dataclass(frozen=True)
class Spatial:
    """The method that one image gets. It has the findings that led to it, if any.

    `strength` is the a of FCM_S or, for "regions", the σ of its blur in pixels. `noise` is a band's
    standard deviation, in the image's units. `impulses` is "salt and pepper", "random" or None.
    """

    method: str
    strength: float = 0.0
    window: int = 3
    noise: float | None = None
    impulses: str | None = None
    gaps: Gaps | None = field(default=None, repr=False)


def _size(space: tuple[int, ...], width: int) -> tuple[int, ...]:
    """An axis too short to hold a window of 3 is not filtered along."""
    return tuple(width if length >= 3 else 1 for length in space)


def _as_float(values: Array) -> Array:
    return values.astype(np.result_type(values, np.float32))


def binomial(width: int) -> Array:
    weights = scipy.special.binom(width - 1, np.arange(width))
    return weights / weights.sum()


def window_values(values: Array, method: str, width: int) -> Array:
    """The b of FCM_S for each of (*space, bands) values."""
    size = (*_size(values.shape[:-1], width), 1)
    if method == "median":
        return scipy.ndimage.median_filter(values, size)
    result = _as_float(values)
    for axis in np.flatnonzero(np.array(size) > 1):
        weights = binomial(width) if method == "gaussian" else np.full(width, 1 / width)
        result = scipy.ndimage.correlate1d(result, weights, axis)
    return result


def reconstructed(values: Array) -> Array:
    """Each band opened and then closed by reconstruction: specks go, and edges stay in place."""
    size, result = _size(values.shape[:-1], 3), np.empty_like(values)
    for index in range(values.shape[-1]):
        band = values[..., index]
        band = skimage.morphology.reconstruction(scipy.ndimage.minimum_filter(band, size), band)
        dilated = scipy.ndimage.maximum_filter(band, size)
        result[..., index] = skimage.morphology.reconstruction(dilated, band, "erosion")
    return result


def median_memberships(u: Array, width: int) -> Array:
    """FRFCM's last step, for (k, *space) memberships."""
    filtered = scipy.ndimage.median_filter(u, (1, *_size(u.shape[1:], width)))
    total = filtered.sum(axis=0)
    # Where no class holds half of the window, every median can be 0.
    return np.divide(filtered, total, out=u.copy(), where=total > 0)


def suspects(values: Array, impulses: str | None) -> Array:
    """Which of (..., bands) values may be impulses."""
    if impulses != SALT_AND_PEPPER:
        return np.full(values.shape, impulses is not None)
    space = tuple(range(values.ndim - 1))
    return (values == values.min(axis=space)) | (values == values.max(axis=space))


def despeckled(values: Array, impulses: str | None) -> Array:
    """Each suspect replaced by its window's median. A second round clears clumps of them."""
    suspect = suspects(values, impulses)
    for _ in range(2 if impulses else 0):
        values = np.where(suspect, window_values(values, "median", 3), values)
    return values


def blurred(values: Array, sigma: float) -> Array:
    sigmas = sigma * (np.array([*_size(values.shape[:-1], 3), 1]) > 1)
    return scipy.ndimage.gaussian_filter(_as_float(values), sigmas) if sigma else values


def slopes(values: Array) -> Array:
    """The squared gradient of (*space, bands) values, over all bands."""
    axes = np.flatnonzero(np.array(values.shape[:-1]) >= 3)
    return sum((np.gradient(values, axis=axis) ** 2).sum(axis=-1) for axis in axes)  # type: ignore[return-value]


def settle_edges(u: Array, costs: Array, width: int) -> Array:
    """Weigh each pixel's own value against its neighbours' classes: a Potts model's mean field.

    `u` is the start, and `costs` is D/2σ² of the unfiltered pixels. Both are (k, *space).
    """
    size = (1, *_size(u.shape[1:], width))
    for agreement in _AGREEMENTS:
        score = scipy.ndimage.uniform_filter(u, size)
        u /= np.prod(size, dtype=np.float32)  # a pixel is not its own neighbour
        score -= u
        score *= agreement
        score -= costs
        score -= score.max(axis=0)
        u = np.exp(np.maximum(score, -60, out=score), out=score)  # subnormal numbers are slow
        u /= u.sum(axis=0)
    return u
