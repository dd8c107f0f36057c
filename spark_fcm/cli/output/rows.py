"""The scored rows, ready to write, and the rules that appending them obeys wherever they go."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, DataFrameWriter
from pyspark.sql import functions as F

from spark_fcm.core.errors import DataError, SettingsError, listing
from spark_fcm.spark.names import column

BATCH = "batch"


@dataclass(frozen=True)
class Rows:
    frame: DataFrame
    format: str | None
    options: dict[str, str]
    partitions: list[str]
    batch: str  # what these rows are called if they are appended, or appended to
    scores: list[str]  # columns that follow from the others, up to rounding

    def writer(self, frame: DataFrame | None = None) -> DataFrameWriter:
        writer = (self.frame if frame is None else frame).write.options(**self.options)
        if self.partitions:
            writer = writer.partitionBy(*self.partitions)
        return writer.format(self.format) if self.format else writer

    def record(self) -> dict[str, Any]:
        """What a later run must know to append."""
        return {
            "format": self.format or "parquet",
            "partition_by": self.partitions,
            "batch": self.batch,
            "columns": dict(self.frame.dtypes),
        }

    def check_layout(self, place: str, columns: dict[str, str], partitions: list[str]) -> None:
        """Mixed layouts or types would be written without complaint, and fail every reader."""
        if partitions != self.partitions:
            raise SettingsError(
                f"{place} is partitioned by {listing(partitions) or 'nothing'}, and this run by "
                f"{listing(self.partitions)}. To append, give the same --partition-by and --batch."
            )
        ours = dict(self.frame.dtypes)
        for name in columns | ours:
            if columns.get(name) != ours.get(name):
                raise DataError(
                    f"Cannot append to {place}: column {name!r} is {columns.get(name, 'missing')} "
                    f"there and {ours.get(name, 'missing')} in this run. "
                    "--keep picks the columns that are written."
                )

    def check_repeat(self, place: str, there: DataFrame, here: DataFrame) -> None:
        """Replacing rows by the same rows loses nothing. Anything else needs --overwrite."""
        if self._digest(there) != self._digest(here):
            raise SettingsError(
                f"{place} already holds other rows, or another model's. Add --overwrite to replace "
                "just the partitions that this run writes, or name each run with --batch to keep both."
            )

    def _digest(self, frame: DataFrame) -> Any:
        names = sorted(set(frame.columns) - set(self.scores))
        text = F.to_json(F.struct(*map(column, names)))
        return frame.agg(F.count("*"), F.sum(F.xxhash64(text).cast("decimal(38,0)"))).first()
