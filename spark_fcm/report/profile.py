"""Who is in each cluster, what sets it apart, and where clusters overlap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from spark_fcm.core.dataset import block_size
from spark_fcm.core.display import Table, Tabular, percent
from spark_fcm.core.errors import DataError
from spark_fcm.core.model import Model
from spark_fcm.core.moments import Moments
from spark_fcm.core.naming import contrasts, describe, traits
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.sums import Sums
from spark_fcm.report.categories import MOST_VALUES, Shares
from spark_fcm.report.tally import Block, Members, tally

FEWEST = 10  # rows behind any figure of a report


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Tabular):
    """Of the rows of a table, each counted in the cluster where its membership is largest.

    `medians`, `means` and `contrasts` are (k, len(columns)). They and all shares follow the row
    weights; `sizes` count rows. Figures that would rest on under `fewest` rows are NaN.
    """

    model: Model
    sums: Sums
    numbers: Sequence[str] = ()
    texts: Sequence[str] = ()
    fewest: int = 1
    params: Mapping[str, Any] = field(default_factory=dict)  # those of the fit that were set

    def __post_init__(self) -> None:
        if "sizes" not in self.sums:
            raise DataError("The input has no usable rows.")

    @staticmethod
    def of(model: Model, rows: Rows) -> "Profile":
        """Of rows in memory."""
        blocks = rows.blocks(block_size(rows.x.shape[1]))
        return Profile(model, tally(model, 0, map(Block, blocks)))

    @property
    def names(self) -> list[str]:
        return self.model.names

    @property
    def columns(self) -> list[str]:
        """The features, then the other numeric columns."""
        return [*self.model.features, *self.numbers]

    @property
    def sizes(self) -> Array:
        return self.sums["sizes"]

    @cached_property
    def described(self) -> list[int]:
        """The clusters that have enough rows for figures."""
        return np.flatnonzero(self.sizes >= self.fewest).tolist()

    @cached_property
    def shares(self) -> Array:
        return self.tops.sum(axis=1)

    @cached_property
    def tops(self) -> Array:
        """The share of all rows, by cluster and by equal steps of the largest membership."""
        return self.sums["tops"] / self.sums["tops"].sum()

    @cached_property
    def torn(self) -> Array:
        """(k, k): the share of all rows that are in i, with half as much membership or more in j.

        Such rows have no clear home. j is their runner-up.
        """
        return self.sums["torn"] / self.sums["tops"].sum()

    @property
    def unclear_share(self) -> float:
        """The share of rows with no clear home."""
        return float(self.torn.sum())

    @cached_property
    def unclear_shares(self) -> Array:
        """The same within each cluster."""
        return self.torn.sum(axis=1) / np.where(self.shares > 0, self.shares, np.nan)

    @cached_property
    def means(self) -> Array:
        return np.where(self._known, self.sums["moments"].mean, np.nan)

    @cached_property
    def overall_means(self) -> Array:
        weight = self.sums["moments"].weight * self._known
        with np.errstate(invalid="ignore"):
            return np.nansum(weight * self.means, axis=0) / weight.sum(axis=0)

    @cached_property
    def medians(self) -> Array:
        rows, labels = self.sample, self.members.labels
        found = [_medians(rows[labels == j]) for j in range(self.model.k)]
        return np.where(self._known, found, np.nan)

    @cached_property
    def overall_medians(self) -> Array:
        return np.where(self._known.any(axis=0), _medians(self.sample), np.nan)

    @cached_property
    def median_errors(self) -> Array:
        """How far each median's rank may be from a half: at 0.02, it is in percentiles 48 to 52.

        Hoeffding's bound for the sampled cells, at 99.9%. It is 0 for a cluster that is held whole.
        """
        bound = np.minimum(2 / np.sqrt(np.maximum(self._observed, 1)), 0.5)
        return np.where(self.members.thresholds[:, None] > 0, bound, 0.0)

    @cached_property
    def contrasts(self) -> Array:
        """The members' mean less the other rows', in standard deviations; on logs in logCols."""
        moments, known = self.sums.get("log_moments") or self.sums["moments"], self._known
        return contrasts(Moments(moments.weight * known, moments.mean, moments.squares * known))

    @cached_property
    def category_shares(self) -> dict[str, Shares | None]:
        """None for a column with too many values."""
        counts, shown = self.sums["categories"], self.sizes >= self.fewest
        return {name: counts[i].shares(shown, self.fewest) for i, name in enumerate(self.texts)}

    @property
    def members(self) -> Members:
        return self.sums["members"]

    @cached_property
    def sample(self) -> Rows:
        """A bounded, weighted sample of the rows, from which the medians and the map come."""
        return Rows(self.members.rows.x, self.members.weights)

    def telling_columns(self, most: int) -> list[int]:
        """Each cluster's strongest traits in turn, then the rest by their largest contrast."""
        strongest = np.nan_to_num(abs(self.contrasts)).max(axis=0)
        own = [traits(self.contrasts[j], 2) for j in np.argsort(-self.shares, kind="stable")]
        ranked = [each[place] for place in (0, 1) for each in own if len(each) > place]
        return sorted(list(dict.fromkeys([*ranked, *np.argsort(-strongest).tolist()]))[:most])

    @property
    def clusters(self) -> Table:
        head = ["cluster", "name", "size", "share", "no_clear_home", "set_apart_by"]
        apart = [describe(row, self.columns, 4) for row in self.contrasts]
        figures = (self.sizes.tolist(), self.shares.tolist(), self.unclear_shares.tolist(), apart)
        rows = list(zip(range(self.model.k), self.names, *figures, strict=True))
        caption = f"{self.sizes.sum():,} rows; {percent(self.unclear_share)} have no clear home"
        return Table(head, rows, caption)

    @property
    def overlap(self) -> Table:
        """The pairs of clusters that share members, with the share of all rows between them."""
        between, names = np.triu(self.torn + self.torn.T), self.names
        pairs = sorted(np.argwhere(between).tolist(), key=lambda pair: -between[*pair])
        rows = [(i, names[i], j, names[j], float(between[i, j])) for i, j in pairs]
        head = ["cluster", "name", "other_cluster", "other_name", "share"]
        return Table(head, rows, "Rows between two clusters")

    @property
    def categories(self) -> Table:
        """Each value's share of each cluster, and of all rows."""
        rows = [
            (
                j,
                self.names[j],
                name,
                value,
                float(shares.of_cluster[j, i]),
                float(shares.overall[i]),
            )
            for name, shares in self.category_shares.items()
            if shares
            for j in range(self.model.k)
            for i, value in enumerate(shares.values)
        ]
        head = ["cluster", "name", "column", "value", "share", "overall_share"]
        return Table(head, rows, " ".join(["Categories.", *self.notes]))

    @property
    def notes(self) -> list[str]:
        crowded = (name for name, shares in self.category_shares.items() if shares is None)
        return [
            f"{name!r} is not described: it has over {MOST_VALUES:,} values." for name in crowded
        ]

    def to_table(self) -> Table:
        """A row for each cluster and numeric column."""
        figures = {"median": self.medians, "mean": self.means, "contrast": self.contrasts}
        figures["median_error"] = self.median_errors
        cells, sizes = np.stack(list(figures.values()), axis=2).tolist(), self.sizes.tolist()
        rows = [
            (j, self.names[j], sizes[j], name, *cells[j][i])
            for j in range(self.model.k)
            for i, name in enumerate(self.columns)
        ]
        return Table(["cluster", "name", "size", "column", *figures], rows)

    def renamed(self, names: Any) -> "Profile":
        """The same figures under other names, such as the model's new ones."""
        return replace(self, model=self.model.renamed(names))

    def report(self, selection: Any = None) -> str:
        """The report, as one page of HTML. `selection` is the result of `select_k`."""
        from spark_fcm.report.page import Run, page

        return page(self, Run.of(self, selection and selection.table))

    def _displayed(self) -> list[Table]:
        shown = self.telling_columns(20)
        head = ["median", "all rows", *(f"{j}: {name}" for j, name in enumerate(self.names))]
        medians = np.vstack([self.overall_medians, self.medians]).T.tolist()
        tables = [self.clusters, Table(head, [[self.columns[i], *medians[i]] for i in shown])]
        return [*tables, self.categories] if self.texts else tables

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._displayed()))

    @cached_property
    def _observed(self) -> Array:
        """The sampled cells that hold a value, by cluster and column."""
        present, labels = ~np.isnan(self.members.rows.x), self.members.labels
        return np.array([present[labels == j].sum(axis=0) for j in range(self.model.k)])

    @cached_property
    def _known(self) -> Array:
        if self.fewest == 1:  # a rare value may have escaped the sample, but not the mean
            return self.sums["moments"].weight > 0
        return self._observed >= self.fewest


def _medians(rows: Rows) -> Array:
    """Each column's weighted median: halfway between two values that part the weight equally."""
    if not len(rows):
        return np.full(rows.x.shape[1], np.nan)
    cells = np.ascontiguousarray(rows.x.T)
    order, columns = cells.argsort(axis=1), np.arange(len(cells))  # NaN sorts last
    reach = rows.weights[order]
    reach[np.arange(len(rows)) >= (~np.isnan(cells)).sum(axis=1, keepdims=True)] = 0
    np.cumsum(reach, axis=1, out=reach)
    middles = [(reach < reach[:, -1:] * (0.5 + slack)).sum(axis=1) for slack in (-1e-10, 1e-10)]
    return cells[columns, order[columns, middles]].mean(axis=0)
