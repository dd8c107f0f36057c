"""The scored rows, ready to write, and the rules that appending them obeys wherever they go."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, DataFrameWriter
from pyspark.sql import functions as F

from spark_fcm.cli.console import without_secret_values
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
    model_id: str  # the column that has it
    is_named: bool  # whether the user has said which partitions these rows are

    def writer(self) -> DataFrameWriter:
        writer = self.frame.write.options(**self.options)
        if self.partitions:
            writer = writer.partitionBy(*self.partitions)
        return writer.format(self.format) if self.format else writer

    def target(self) -> dict[str, str | None]:
        """The format and its options, which for a database say where the rows go."""
        return {**without_secret_values(self.options), "format": self.format}

    def record(self) -> dict[str, Any]:
        """What a later run must know to append."""
        return {
            "format": self.format or "parquet",
            "partition_by": self.partitions,
            "batch": self.batch,
            "target": self.target(),
            "columns": dict(self.frame.dtypes),
        }

    def check_layout(self, place: str, columns: dict[str, str], partitions: list[str]) -> None:
        """Mixed layouts or types would be written without complaint, and fail every reader."""
        if partitions != self.partitions:
            raise SettingsError(
                f"{place} is partitioned by {listing(partitions) or 'nothing'}, and this run by "
                f"{listing(self.partitions)}. Give every run, the first too, --append and the same "
                "--partition-by."
            )
        ours = dict(self.frame.dtypes)
        for name in columns | ours:
            if columns.get(name) != ours.get(name):
                raise DataError(
                    f"Cannot append to {place}: column {name!r} is {columns.get(name, 'missing')} "
                    f"there and {ours.get(name, 'missing')} in this run. "
                    "--keep picks the columns that are written."
                )

    def check_repeat(self, place: str, there: DataFrame, here: DataFrame, overwrite: bool) -> None:
        """Replacing rows by the same rows loses nothing. Anything else must be asked for by name.

        A batch that is named after its input alone may be yesterday's rows from the same file.
        """
        if overwrite and self.is_named:
            return
        ignored = {*self.scores, self.model_id} if overwrite else set(self.scores)
        if _digest(there, ignored) != _digest(here, ignored):
            naming = "" if self.is_named else f"--batch {self.batch} and "
            raise SettingsError(
                f"{place} already holds other rows, or another model's. To keep both, give each "
                f"run its own --batch NAME. To replace just those rows, give {naming}--overwrite."
            )


def _digest(frame: DataFrame, ignored: set[str]) -> Any:
    text = F.to_json(F.struct(F.lit(0), *map(column, sorted(set(frame.columns) - ignored))))
    return frame.agg(F.count("*"), F.sum(F.xxhash64(text).cast("decimal(38,0)"))).first()
