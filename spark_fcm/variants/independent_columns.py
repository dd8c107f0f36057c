"""The columns in which ellipsoids can be fitted: none is constant or follows from the others."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from spark_fcm.core.errors import DataError
from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.rows import Array, Rows
from spark_fcm.variants.subsample import moments

MOST_SHAPE_CELLS = 2**18  # k·p²
_DEPENDENT = 1e-10  # the share of a column's variance that others may leave unexplained


@dataclass(frozen=True)
class IndependentColumns(FeatureMap, tag="independent-columns"):
    """The `kept` columns, at equal spreads. The `factors` multiply to 1, so no D changes.

    All the columns are `intercepts` + z·`loadings`.
    """

    kept: Array = field(default_factory=lambda: np.empty(0, int))
    factors: Array = field(default_factory=lambda: np.empty(0))
    loadings: Array = field(default_factory=lambda: np.empty(0))
    intercepts: Array = field(default_factory=lambda: np.empty(0))

    learns: ClassVar[bool] = True

    def learn(self, sample: Rows, features: list[str], k: int, rng: np.random.Generator) -> Self:
        p = len(features)
        if k * p**2 > MOST_SHAPE_CELLS:
            raise DataError(
                f"distanceMeasure 'mahalanobis' needs k·p² of at most {MOST_SHAPE_CELLS:,}, but k "
                f"is {k:,} and there are {p:,} features. Reduce them first, for example with PCA."
            )
        mean, variance = moments(sample)
        spread = np.sqrt(np.where(variance > 0, variance, 1.0))
        scores = Rows((sample.x - mean) / spread, sample.w)
        complete = scores[~np.isnan(scores.x.sum(axis=1))]
        rows = complete if len(complete) > 2 * p else Rows(np.nan_to_num(scores.x), scores.w)
        middle = moments(rows)[0]
        covariance = np.cov(rows.x.T, aweights=rows.weights, bias=True).reshape(p, p)
        kept = _independent(covariance, variance > 0)
        if len(sample) < k * (len(kept) + 1):
            raise DataError(
                f"distanceMeasure 'mahalanobis' needs {k * (len(kept) + 1):,} distinct rows to "
                f"shape {k:,} clusters in {len(kept):,} independent features, but the input, or "
                f"its sampleSize, gives only {len(sample):,}."
            )
        factors = np.exp(np.log(spread[kept]).mean()) / spread[kept]
        slopes = np.linalg.lstsq(covariance[np.ix_(kept, kept)], covariance[kept], rcond=None)[0]
        slopes[:, kept] = np.eye(len(kept))
        slopes *= spread / spread[kept, None]
        point = mean + middle * spread
        return replace(
            self,
            kept=kept,
            factors=factors,
            loadings=slopes / factors[:, None],
            intercepts=point - point[kept] @ slopes,
        )

    def apply(self, x: Array) -> Array:
        return (x.T[self.kept] * self.factors[:, None]).T

    def restore(self, centers: Array) -> Array:
        return self.intercepts + centers @ self.loadings


def _independent(covariance: Array, varying: Array) -> Array:
    """The columns that the earlier ones leave partly unexplained."""
    left, kept = covariance.copy(), []
    for column in np.flatnonzero(varying).tolist():
        if left[column, column] > _DEPENDENT * covariance[column, column]:
            left -= np.outer(left[column], left[column]) / left[column, column]
            kept.append(column)
        elif covariance[column, column] < 1e-20:  # it varies only among the incomplete rows
            kept.append(column)
    return np.array(kept or [0])
