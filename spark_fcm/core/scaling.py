"""Logs, centring and z-scores: from the input's units and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spark_fcm.core.codec import Stored
from spark_fcm.core.errors import SettingsError, listing, suggestion
from spark_fcm.core.points import blank
from spark_fcm.core.rows import Array, Rows


def positions(features: Sequence[str], columns: Sequence[str | int], setting: str) -> Array:
    """Where the columns that a setting names are among the features.

    A number is a position, and the name of an array or Vector column stands for all its elements.
    """
    by_name: dict[str | int, list[int]] = {}
    for index, name in enumerate(features):
        if name.endswith("]"):
            by_name.setdefault(name.rpartition("[")[0], []).append(index)
    for index, name in enumerate(features):
        by_name[index] = by_name[name] = [index]
    for column in columns:
        if column not in by_name:
            raise SettingsError(
                f"{setting} names {column!r}, which is not among the features: "
                f"{listing(features)}.{suggestion(str(column), features)}"
            )
    return np.array([index for name in columns for index in by_name[name]], dtype=np.int64)


def signed_log(x: Array, logged: Array) -> Array:
    """`x`, with sign(x)·log(1 + |x|) in the columns at the `logged` positions."""
    if not len(logged):
        return x
    x = x.copy()
    x[:, logged] = np.copysign(np.log1p(abs(x[:, logged])), x[:, logged])
    return x


def median(rows: Rows, fallback: Array) -> Array:
    """Roughly each column's weighted median, from 1,025 rows spread evenly by weight."""
    reach = np.cumsum(rows.weights)
    x = np.sort(rows.x[np.searchsorted(reach, np.linspace(0, reach[-1], 1027)[1:-1])], axis=0)
    middle = x[(~np.isnan(x)).sum(axis=0) // 2, np.arange(x.shape[1])]  # NaN sorts last
    return np.where(np.isnan(middle), fallback, middle)


def needs_z_scores(spread: Array) -> tuple[bool, str]:
    """Whether a few columns would decide everything if left unscaled, and why."""
    varying = spread[spread > 0]
    small = int((varying < 0.1 * varying.max(initial=0)).sum())
    reason = f"{small} of {len(varying)} varying columns have under a tenth of the largest spread"
    return small > 0 and 2 * small >= len(varying), reason


@dataclass(frozen=True)
class Scaler(Stored, tag="scaler"):
    """(signed_log(x) − origin) / scale. `scale` is None unless the columns are z-scored."""

    logged: Array
    origin: Array
    scale: Array | None = None

    def apply(self, x: Array, table: Array | None = None) -> Array:
        """The scaled rows, as a view of a (p, n) table: the given one or a new one."""
        z = blank(*x.shape[::-1]) if table is None else table
        np.subtract(signed_log(x, self.logged).T, self.origin[:, None], out=z)
        if self.scale is not None:
            z /= self.scale[:, None]
        return z.T

    def restore(self, z: Array) -> Array:
        x = (z if self.scale is None else z * self.scale) + self.origin
        x[:, self.logged] = np.copysign(np.expm1(abs(x[:, self.logged])), x[:, self.logged])
        return x
