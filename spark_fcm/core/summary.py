"""What a fit found and chose. It is saved with the model."""

from dataclasses import dataclass, fields
from typing import Any

from spark_fcm.core.codec import Stored
from spark_fcm.core.display import Table, Tabular

_JSON_NAMES = {"num_rows": "rows", "training_cost": "objective", "cluster_sizes": "sizes"}


@dataclass(frozen=True)
class Summary(Stored, Tabular, tag="summary"):
    """If `estimated`, only `share_read` of the input was read, and the totals are scaled up."""

    algorithm: str
    k: int
    m: float
    features: list[str]
    centers: list[list[float]]  # in the input's units
    standardized: bool
    choices: dict[str, str]  # why m and the scaling are what they are
    num_rows: int
    row_counts: dict[str, int]  # "incomplete" rows were used; "skipped", "empty", "zero_weight" not
    cluster_sizes: list[int]
    cluster_weights: list[float]
    training_cost: float
    objective_history: list[float]  # the best J after each of the solver's passes
    num_iter: int
    num_passes: int  # over the cached rows, with any that only measured the result
    converged: bool
    indices: dict[str, float | None]
    warnings: list[str]
    details: dict[str, Any]  # what the variant learnt, such as the weights of views
    estimated: bool
    share_read: float
    rows_read: int

    def to_dict(self) -> dict[str, Any]:
        """As strict JSON data, with the names of summary.json."""
        return {_JSON_NAMES.get(f.name, f.name): getattr(self, f.name) for f in fields(self)}

    def to_table(self) -> Table:
        """The fit's single figures, its choices and its warnings."""
        facts = [item for item in self.to_dict().items() if not isinstance(item[1], list | dict)]
        facts += [(f"{kind} rows", count) for kind, count in self.row_counts.items() if count]
        facts += [*self.details.items(), *self.indices.items()]
        facts += [(f"choice of {name}", reason) for name, reason in self.choices.items()]
        return Table(["fact", "value"], [*(("warning", text) for text in self.warnings), *facts])
