"""Kernel FCM, as plain FCM on the leading components of a Gaussian kernel on landmarks.

Each row gets its affinities to the landmarks, scaled to add up to 1. Landmarks that share rows are
linked, and the k leading components of those links are nearly constant along any connected shape.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.points import Points, center_gaps
from spark_fcm.core.relocation import lloyd, place, two_nearest
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.seeding import fcm_plus_plus
from spark_fcm.core.settings import MAX_LANDMARKS
from spark_fcm.core.variant import K_MEANS
from spark_fcm.variants.subsample import fullest, quantile, subsample

_WIDTHS = (1.0, 0.75, 0.58, 0.45)  # σ, in median distances between neighbouring landmarks
_SPARE_COMPONENTS = 32


@dataclass(frozen=True)
class Kernel(FeatureMap, tag="kernel"):
    """`bandwidth` and `count` are None for automatic. `components` has a column per landmark.

    A row whose D to every landmark exceeds `reach` fades towards the origin, far from all centres.
    """

    bandwidth: float | None = None
    count: int | None = None
    landmarks: Array = field(default_factory=lambda: np.empty(0))
    components: Array = field(default_factory=lambda: np.empty(0))
    reach: float = 1.0

    learns: ClassVar[bool] = True

    def learn(self, sample: Rows, features: list[str], k: int, rng: np.random.Generator) -> Self:
        count = self.count or min(max(200, 10 * k), MAX_LANDMARKS)
        # A row with a missing cell may fit several shapes, and would link them.
        rows = sample[fullest(np.isnan(sample.x).sum(axis=1), k)]
        rows = subsample(rows, max(8192, 10 * count), rng)
        points = Points.of(rows.x, rows.w)
        most = len(rows) if self.count else len(rows) // 2
        landmarks = _landmarks(points, max(min(count, most), k), k, rng)
        spacing = np.sqrt(np.median(center_gaps(landmarks).min(axis=0))) or 1.0
        farthest = quantile(K_MEANS.costs({"centers": landmarks}, points), points.weights, 0.99)
        kernel = replace(self, landmarks=landmarks, reach=float(4 * max(farthest, spacing**2)))
        if self.bandwidth:
            return kernel._fitted(self.bandwidth, points, k)[0]
        # A wide kernel bridges narrow gaps, and a narrow one breaks sparse shapes into pieces.
        # The widest judges them all: a true gap shows at any width, and a chance one does not.
        tries = (kernel._fitted(float(width * spacing), points, k) for width in _WIDTHS)
        best, links = next(tries)
        least, smallest = _cut(best.components, links, k, rng)
        for narrower, _ in tries:
            cut, share = _cut(narrower.components, links, k, rng)
            if cut < least - 1e-6 and share >= min(smallest / 2, 0.25 / k):  # and no splinter
                best, least = narrower, cut
        return best

    def apply(self, x: Array) -> Array:
        parts = []
        for _, affinity, nearest in self._affinities(Points.of(x)):
            z = self.components @ affinity
            length = np.maximum(np.sqrt(np.einsum("kn,kn->n", z, z)), 1e-100)
            fading = np.clip(nearest, self.reach, 1e6 * self.reach) / self.reach
            parts.append(z / (length * fading))
        return np.hstack(parts).T

    def restore(self, centers: Array) -> None:
        return None

    def details(self) -> dict[str, Any]:
        return {"bandwidth": self.bandwidth, "num_landmarks": len(self.landmarks)}

    def _fitted(self, bandwidth: float, points: Points, k: int) -> tuple[Self, Array]:
        """The map at this bandwidth, and the weight of rows that each two landmarks share."""
        kernel = replace(self, bandwidth=bandwidth)
        links = np.zeros((len(self.landmarks), len(self.landmarks)))
        for tile, affinity, _ in kernel._affinities(points):
            affinity /= affinity.sum(axis=0)
            links += tile.weighted(affinity) @ affinity.T
        root = np.sqrt(links.sum(axis=0))
        values, vectors = np.linalg.eigh(links / root / root[:, None])
        # Each shape with no link to the others has the value 1, so no k of those lead the rest.
        count = int(np.clip(np.sum(values > 1 - 1e-5), k, k + _SPARE_COMPONENTS))
        leading = vectors[:, : -count - 1 : -1]
        components = np.ascontiguousarray(leading.T / root * root.max())
        return replace(kernel, components=components), links

    def _affinities(self, points: Points) -> Iterator[tuple[Points, Array, Array]]:
        """For each tile, exp(−D/2σ²) over each row's largest, and its D to the nearest landmark."""
        for tile in points.tiles(len(self.landmarks)):
            d = tile.distances(self.landmarks)
            nearest = d.min(axis=0)
            d -= nearest
            d *= -0.5 / (self.bandwidth or 1.0) ** 2
            np.maximum(d, -100, out=d)  # exp and BLAS are many times slower near underflow
            yield tile, np.exp(d, out=d), nearest


def _cut(components: Array, links: Array, k: int, rng: np.random.Generator) -> tuple[float, float]:
    """Cluster the landmarks. Gives Σ each cluster's share of outer links, and the least's size."""
    degree = links.sum(axis=0)
    length = np.maximum(np.linalg.norm(components, axis=0), 1e-100)
    landmarks = Points.of((components / length).T, degree)
    member = two_nearest(place(landmarks, k, rng), landmarks)[0] == np.arange(k)[:, None]
    inner, sizes = (member @ links * member).sum(axis=1), np.maximum(member @ degree, 1e-300)
    return float(k - (inner / sizes).sum()), float(sizes.min() / sizes.sum())


def _landmarks(points: Points, count: int, least: int, rng: np.random.Generator) -> Array:
    """k-means centres, less those of a few stray rows, which would pass for clusters."""
    centers, _ = lloyd(fcm_plus_plus(points, count, rng), points, rng, most=6)
    weight = K_MEANS.sums({"centers": centers}, points)["W"]
    return centers[weight >= min(0.25 * np.median(weight), np.sort(weight)[-least])]
