"""FCM_S on the common solver. With x a pixel, b its window and t = a/(1 + a),

    (‖x − v‖² + a‖b − v‖²)/(1 + a) = ‖z − v‖² + r²,   z = x + t(b − x),   r² = t(1 − t)‖b − x‖²

So a pixel is the row (z, r), and a centre is (v, 0). With r = 0 this is plain FCM, which lets
images with different amounts of noise share one fit.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.geometry import Euclidean
from spark_fcm.core.points import Points
from spark_fcm.core.rows import Array
from spark_fcm.core.sums import State
from spark_fcm.core.variant import Variant


def offset_rows(x: Array, b: Array | None = None, strength: float = 0.0) -> Array:
    """(n, p + 1) rows, from (n, p) pixels and their windows."""
    rows = np.zeros((len(x), x.shape[1] + 1))
    rows[:, :-1] = x
    if b is not None:
        t, step = strength / (1 + strength), b - x
        rows[:, :-1] += t * step
        rows[:, -1] = np.sqrt(t * (1 - t) * np.einsum("np,np->n", step, step))
    return rows


def feature_names(bands: int) -> list[str]:
    return [*(f"band_{index}" for index in range(bands)), "offset"]


@dataclass(frozen=True)
class Unshifted(FeatureMap, tag="image-unshifted"):
    """Keeps r = 0 where it is."""

    centered = False


@dataclass(frozen=True)
class Offset(Euclidean, tag="image-offset"):
    """Centres whose last coordinate is held at 0."""

    spherical = False

    def starts(self, sample: Points, place: Callable[[Points], Array]) -> list[State]:
        return [{"centers": offset_rows(place(Points.of(sample.z[:, :-1], sample.w)))}]

    def admit(self, state: State) -> State:
        return {**state, "centers": offset_rows(state["centers"][:, :-1])}


PIXEL_VARIANT = Variant(map=Unshifted(), geometry=Offset())
