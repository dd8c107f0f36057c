"""The job's names for the clusters, and its report."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyspark.sql import DataFrame

from spark_fcm.cli.console import in_job_terms, log
from spark_fcm.cli.options import PAIRS, flag
from spark_fcm.cli.tables import Choice, Table
from spark_fcm.cli.tables.conditions import mentions
from spark_fcm.cli.tables.profile import profile_of
from spark_fcm.cli.tables.table import is_scalar
from spark_fcm.core import kinds
from spark_fcm.core.errors import SettingsError
from spark_fcm.core.model import Model
from spark_fcm.core.settings import Declared, setting

if TYPE_CHECKING:
    from spark_fcm.ml.model import BaseModel
    from spark_fcm.report.profile import Profile
    from spark_fcm.spark.dataset import SparkDataset

_MOST_CODES = 12  # a column of up to so many whole numbers is taken for codes
_WITHHELD = "<see summary.json>"


@dataclass(frozen=True)
class NameSettings(Declared):
    cluster_names: dict[str, str] | None = setting(
        None, PAIRS, "A cluster's number and its new name, such as 0=Shops. May be repeated."
    )


@dataclass(frozen=True)
class ReportSettings(Declared):
    report: bool = setting(True, kinds.BOOLEAN, "Write report.html. --no-report saves its pass.")
    profile_cols: list[str] | None = setting(
        None, kinds.COLUMNS, "Other columns by which the report describes the clusters."
    )


@dataclass
class Report:
    """A report in the making. The other columns that it describes are checked before the fit."""

    wanted: bool
    choice: Choice
    numbers: list[str]
    categories: list[str]
    profile: "Profile | None" = None

    @staticmethod
    def of(table: Table, choice: Choice, settings: ReportSettings) -> "Report":
        from spark_fcm.ml.profile import describable

        names = describable(table.frame, list(map(table.resolve, settings.profile_cols or ())))
        for name in names.keys() & choice.identifiers:
            raise SettingsError(
                f"--profile-cols names {name!r}, but the report holds no identifiers. Leave it out."
            )
        others = [name for name in names if name not in choice.taken]
        numeric = [n for n in others if is_scalar(names[n]) or n in table.contents.untyped]
        numbers = [n for n, cells in table.samples(numeric).items() if _measures(table, n, cells)]
        categories = [name for name in others if name not in numbers]
        return Report(settings.report, choice, numbers, categories)

    def use_cache(self, fitted: Model, data: "SparkDataset") -> None:
        """Spare the input another reading, if the fit's cache has all the rows and columns."""
        from spark_fcm.ml.profile import profile_of_fit

        if self.wanted and data.share == 1 and not self.numbers + self.categories:
            log.info("Profiling the clusters")
            self.profile = profile_of_fit(fitted, data)

    def page(self, model: "BaseModel", frame: DataFrame, summary: Mapping[str, Any]) -> str:
        """`summary` is that of summary.json."""
        from spark_fcm.report.page import Run, page

        log.info("Writing the report")
        profile = self.profile or model.profile(frame, self.numbers, self.categories)
        source = re.split(r"[/\\]", summary["settings"]["input"].rstrip("/"))[-1]
        described = {*self.numbers, *self.categories}
        run = Run(
            warnings=summary["warnings"],
            choices={name: in_job_terms(reason) for name, reason in summary["choices"].items()},
            search=summary["k_search"],
            repeat=_command(summary["settings"], self.choice.identifiers),
            title=f"Segments of {source.removeprefix('table:')}",
            left_out={  # an example would be a cell of the input
                name: reason.partition(", such as")[0]
                for name, reason in self.choice.left.items()
                if name not in described
            },
            notes=[f"Reading the input: {note}." for note in summary["notes"]],
        )
        return page(profile.renamed(model.clusterNames), run)


def _measures(table: Table, name: str, first: pa.Array) -> bool:
    """Whether a column holds quantities, and not codes or words."""
    cells = table.contents.profiles.get(name) or profile_of(first, table.notation_of(name))
    is_code = cells.zero_led or (cells.whole and len(first.unique()) <= _MOST_CODES)
    return bool(cells.numbers) and not cells.strays and not is_code


def _command(settings: Mapping[str, Any], identifiers: list[str]) -> str:
    """With a flag on each line. Values that may be rows, or pick them by name, are withheld."""
    settings = dict(settings)
    if "initial_centers" in settings:
        settings["initial_centers"] = _WITHHELD
    if any(mentions(settings.get("where", ""), name) for name in identifiers):
        settings["where"] = _WITHHELD
    lines = [f"spark-fcm fit {shlex.quote(settings.pop('input'))}"]
    for name, value in settings.items():
        if isinstance(value, bool):
            lines.append(flag(name if value else f"no_{name}"))
            continue
        for text in map("=".join, value.items()) if isinstance(value, dict) else [_text(value)]:
            lines.append(f"{flag(name)}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}")
    return " \\\n  ".join(lines)


def _text(value: Any) -> str:
    if not isinstance(value, list):
        return str(value)
    return (";" if value and isinstance(value[0], list) else ",").join(map(_text, value))
