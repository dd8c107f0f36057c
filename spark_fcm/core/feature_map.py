"""The map from scaled rows to the space in which they are clustered."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from spark_fcm.core.codec import Stored
from spark_fcm.core.rows import Array, Rows


@dataclass(frozen=True)
class FeatureMap(Stored, tag="identity"):
    """The identity. A variant overrides what it needs."""

    centered: ClassVar[bool] = True
    """Whether the rows may be shifted, as they are for the sake of precision."""

    standardize: ClassVar[bool | None] = None
    """What an unset or "auto" `standardize` means here, or None to go by the columns' spreads."""

    learns: ClassVar[bool] = False
    """Whether `learn` gives another map for another sample or k."""

    def learn(self, sample: Rows, features: list[str], k: int, rng: np.random.Generator) -> Self:
        """The map that suits a weighted sample of scaled rows."""
        return self

    def apply(self, x: Array) -> Array:
        """(n, p) scaled rows to (n, q) coordinates. NaN in either is a missing cell."""
        return x

    def restore(self, centers: Array) -> Array | None:
        """Centres as scaled rows, or None: then each is reported as its members' mean."""
        return centers

    def details(self) -> dict[str, Any]:
        """What the summary reports of this map, as JSON data."""
        return {}
