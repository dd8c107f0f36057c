"""Which columns the memberships have, and how they are partitioned."""

import hashlib
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_fcm.cli.options import flag
from spark_fcm.cli.output.rows import BATCH, Rows
from spark_fcm.cli.output.settings import OutputSettings
from spark_fcm.cli.tables import Table
from spark_fcm.core.errors import SettingsError
from spark_fcm.core.settings import ColumnSettings
from spark_fcm.spark.names import column

if TYPE_CHECKING:
    from spark_fcm.ml.model import BaseModel


@dataclass(frozen=True)
class Layout:
    settings: OutputSettings
    carried: list[str]  # from the input
    partitions: list[str]
    batch: str

    @staticmethod
    def of(
        table: Table, settings: OutputSettings, columns: ColumnSettings, origin: str
    ) -> "Layout":
        """`origin` says where the rows come from. It names a batch that the user has not named."""
        scores = columns.outputs
        added = scores | {"model_id_col": settings.model_id_col}
        partitions = [
            name if name in scores.values() else table.resolve(name)
            for name in settings.partition_by or ()
        ]
        kept = table.types if settings.keep is None else filter(None, settings.keep)
        from_input = (name for name in partitions if name not in scores.values())
        carried = list(dict.fromkeys([*map(table.resolve, kept), *from_input]))
        if settings.batch or (settings.append and not partitions):
            partitions.append(BATCH)
            added["batch"] = BATCH

        taken = {name.lower() for name in carried}
        for setting, name in added.items():
            if name and name.lower() in taken:
                rename = "" if setting == "batch" else f", or rename ours with {flag(setting)}"
                raise SettingsError(
                    f"The output would have two columns named {name!r}. "
                    f"Pick the input's columns with --keep{rename}."
                )
            taken.add(name.lower())
        return Layout(settings, carried, partitions, _batch_name(origin))

    def rows(self, model: "BaseModel", frame: DataFrame) -> Rows:
        settings = self.settings
        needed = dict.fromkeys([*self.carried, *model.getFeaturesCols()])
        if settings.format == "csv" and model.getMembershipShape() == "array":
            model = model.copy().setMembershipShape("columns")
        scored = model.transform(frame.select(*map(column, needed)))
        scores = scored.columns[len(needed) :]
        columns = [column(name) for name in (*self.carried, *scores)]
        if settings.model_id_col:
            columns.append(F.lit(model.id).alias(settings.model_id_col))
        if BATCH in self.partitions and BATCH not in self.carried:
            columns.append(F.lit(settings.batch or self.batch).alias(BATCH))
        scored = scored.select(columns)

        format, options = settings.format, settings.output_options or {}
        if format == "csv":
            from spark_fcm.cli.output.spreadsheet import CSV_OPTIONS, for_csv

            scored = for_csv(scored, self.partitions)
            options = CSV_OPTIONS | options
        is_named = bool(settings.batch or settings.partition_by)
        model_id = settings.model_id_col
        return Rows(
            scored, format, options, self.partitions, self.batch, scores, model_id, is_named
        )


def _batch_name(origin: str) -> str:
    """Readable, safe in a path, and never mistaken for a number when it is read back."""
    words = re.findall(r"[A-Za-z0-9]+", origin.rpartition("/")[2])
    digest = hashlib.sha256(origin.encode()).hexdigest()[:10]
    return f"{'-'.join(words)[-40:]}_{digest}"
