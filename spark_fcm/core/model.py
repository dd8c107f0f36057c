"""A fitted model, and the scoring of rows with it."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spark_fcm.core.codec import Stored, encode
from spark_fcm.core.display import Table
from spark_fcm.core.errors import DataError
from spark_fcm.core.naming import renamed
from spark_fcm.core.points import tile_size, winners
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.screening import missing_cells, usable
from spark_fcm.core.summary import Summary
from spark_fcm.core.sums import State
from spark_fcm.core.threads import all_cores, spread
from spark_fcm.core.variant import Variant

OUTPUTS = ("prediction", "membership", "distance", "anomaly", "runner_up", "margin")
LABELS = ("prediction", "runner_up")  # the outputs that are clusters' numbers


class Scores(NamedTuple):
    """`values` has an array for each output that was asked for, with one entry per row.

    "membership" and "distances" are (n, k). A row that is not `valid` has −1 or NaN.
    """

    values: dict[str, Array]
    valid: Array


@dataclass(frozen=True)
class Model(Stored, tag="model"):
    variant: Variant
    state: State
    typical: float  # the median of the training rows' nearest D
    handle_invalid: str
    shape: dict[str, Any]  # the settings that a warm start inherits
    summary: Summary
    names: list[str] = field(default_factory=list)

    @property
    def k(self) -> int:
        return self.summary.k

    @property
    def features(self) -> list[str]:
        return self.summary.features

    @cached_property
    def centers(self) -> Array:
        """(k, p), in the input's units."""
        return np.array(self.summary.centers)

    @cached_property
    def id(self) -> str:
        """A digest of all that decides the memberships."""
        text = json.dumps(encode([self.features, self.variant, self.state]))
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def reordered(self, order: Array) -> "Model":
        """The same clusters, where the new cluster j is the old cluster `order[j]`."""

        def permuted(values: list[Any]) -> list[Any]:
            return [values[index] for index in order]

        lists = ("centers", "cluster_sizes", "cluster_weights")
        changes: dict[str, Any] = {name: permuted(getattr(self.summary, name)) for name in lists}
        return replace(
            self,
            state={name: value[order] for name, value in self.state.items()},
            summary=replace(self.summary, **changes),
            names=self.names and permuted(self.names),
        )

    def renamed(self, names: Sequence[str] | Mapping[Any, str]) -> "Model":
        return replace(self, names=renamed(self.names, names))

    def to_table(self) -> Table:
        """Each cluster's name, size and centre."""
        own = ["cluster", "name", "size"]
        features = [f"{name} (feature)" if name in own else name for name in self.features]
        sizes, centers = self.summary.cluster_sizes, self.summary.centers
        rows = [[j, self.names[j], sizes[j], *centers[j]] for j in range(self.k)]
        return Table(own + features, rows, f"{self.k} centres at m={self.summary.m:g}")

    def columns_among(self, available: Iterable[str]) -> list[str] | None:
        """The columns of a table that hold the features, or None if it lacks one."""
        known = set(available)
        names = [name if name in known else name.rpartition("[")[0] for name in self.features]
        return list(dict.fromkeys(names)) if known.issuperset(names) else None

    def check_width(self, width: int) -> None:
        if width != len(self.features):
            raise DataError(
                f"The model was fitted on {len(self.features):,} features, "
                f"but the input has {width:,}."
            )

    def score(self, x: Array, outputs: tuple[str, ...] = OUTPUTS[:2]) -> Scores:
        """Score (n, p) float64 rows. `outputs` are among OUTPUTS, "top", "distances", "cost"."""
        n, width = x.shape
        self.check_width(width)
        missing = missing_cells(x, self.features, self.handle_invalid)
        valid = np.ones(n, bool) if missing is None else usable(missing, width, self.handle_invalid)
        values = {
            name: np.empty(
                (n, self.k) if name in ("membership", "distances") else n,
                np.int32 if name in LABELS else float,
            )
            for name in outputs
        }
        size = tile_size(self.k, width)

        def score_tiles(starts: Sequence[int]) -> None:
            for part in (slice(start, start + size) for start in starts):
                self._score_tile(x[part], {name: array[part] for name, array in values.items()})

        with all_cores() if n > 4 * size else nullcontext():
            list(spread(score_tiles, range(0, n, size)))
        if missing is not None:
            for name, array in values.items():
                array[~valid] = -1 if name in LABELS else np.nan
        return Scores(values, valid)

    def _score_tile(self, x: Array, into: dict[str, Array]) -> None:
        variant, state = self.variant, self.state
        d = variant.geometry.distances(state, variant.embed(Rows(x)))
        u, _, cost = variant.rule.assign(d, state)
        top = u.max(axis=0)
        labels = winners(u, top)
        if "runner_up" in into or "margin" in into:
            # By distance, since crisp memberships are 0 in every other cluster.
            others, rows = d.copy(), np.arange(len(x))
            others[labels, rows] = np.inf
            second = winners(others, others.min(axis=0))
        outputs = {
            "prediction": lambda: labels,
            "top": lambda: top,
            "runner_up": lambda: second,
            "margin": lambda: top - u[second, rows],
            "membership": lambda: u.T,
            "distance": lambda: np.sqrt(d.min(axis=0)),
            "distances": lambda: np.sqrt(d).T,
            "anomaly": lambda: variant.rule.anomaly(d, state, self.typical),
            "cost": lambda: cost,
        }
        for name, array in into.items():
            array[:] = outputs[name]()
