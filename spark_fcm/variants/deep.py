"""Deep FCM: plain FCM on the features of an encoder. Applying the encoder needs only NumPy."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.rows import Array, Rows
from spark_fcm.variants.subsample import moments, subsample

TRAINING_ROWS = 16_384
_COMPONENTS = 50
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Encoder(FeatureMap, tag="encoder"):
    """`layers` has a matrix and an offset for each layer. A missing cell takes its column's `mean`.

    The first layer projects on the principal `components`, which keeps the trained ones small.
    """

    latent_size: int = 10
    hidden_size: int = 256
    steps: int = 4000
    clustering_weight: float = 0.1
    mean: Array = field(default_factory=lambda: np.empty(0))
    components: Array = field(default_factory=lambda: np.empty(0))
    layers: list[list[Array]] = field(default_factory=list)

    learns: ClassVar[bool] = True

    def learn(self, sample: Rows, features: list[str], k: int, rng: np.random.Generator) -> Self:
        from spark_fcm.variants.deep_training import Training

        rows = subsample(sample, TRAINING_ROWS, rng)
        mean = moments(rows)[0]
        centered = np.nan_to_num(rows.x - mean)
        components = _principal_components(centered, rows.weights / rows.weights.sum(), rng)
        training = Training(
            Rows(centered @ components, rows.w), self.hidden_size, self.latent_size, rng
        )
        layers = training.run(k, self.steps, self.clustering_weight)
        return replace(self, mean=mean, components=components, layers=layers)

    def apply(self, x: Array) -> Array:
        starts = range(0, len(x), _ROWS_AT_ONCE)
        return np.vstack([self._encode(x[start : start + _ROWS_AT_ONCE]) for start in starts])

    def restore(self, centers: Array) -> None:
        return None

    def _encode(self, x: Array) -> Array:
        z = x - self.mean
        z[np.isnan(z)] = 0.0
        z = z @ self.components
        for depth, (matrix, offset) in enumerate(self.layers):
            z = (np.maximum(z, 0, out=z) if depth else z) @ matrix
            z += offset
        return z


def _principal_components(centered: Array, shares: Array, rng: np.random.Generator) -> Array:
    """The leading axes, (p, at most 50), scaled so that the rows have a mean variance of 1."""
    weighted = centered * np.sqrt(shares / (shares @ (centered**2).sum(axis=1) or 1.0))[:, None]
    basis = rng.standard_normal((centered.shape[1], 2 * _COMPONENTS))
    for _ in range(4):  # power iterations take time linear in p
        basis = np.linalg.qr(weighted.T @ (weighted @ basis))[0]
    projected = weighted @ basis
    axes = basis @ np.linalg.eigh(projected.T @ projected)[1][:, : -_COMPONENTS - 1 : -1]
    return axes / np.sqrt(shares @ ((centered @ axes) ** 2).mean(axis=1) or 1.0)
