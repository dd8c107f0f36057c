"""The settings that say where and how results are written."""

from dataclasses import dataclass

from spark_fcm.cli.options import PAIRS
from spark_fcm.core import kinds
from spark_fcm.core.errors import SettingsError
from spark_fcm.core.settings import Declared, setting

PLAIN_FORMATS = ("parquet", "csv", "json", "orc", "avro", "xml")
# These replace a table atomically and keep its history, so they are written where they stand.
TRANSACTIONAL_FORMATS = ("delta", "iceberg", "hudi")


@dataclass(frozen=True)
class OutputSettings(Declared):
    output: str | None = setting(
        None, kinds.TEXT, "Folder or URI for the results. predict also takes table:NAME."
    )
    output_table: str | None = setting(
        None, kinds.TEXT, "Catalog table for the memberships, in place of DIR/memberships."
    )
    output_format: str | None = setting(
        None, kinds.TEXT, "Of the memberships: parquet by default, csv, or any format of Spark's."
    )
    output_options: dict[str, str] | None = setting(
        None, PAIRS, "An option for Spark's writer. May be repeated."
    )
    keep: list[str] | None = setting(
        None, kinds.COLUMNS, "Input columns to carry into the memberships. By default, all."
    )
    model_id_col: str = setting("model_id", kinds.TEXT, "Output: the id of the model.")
    overwrite: bool = setting(False, kinds.BOOLEAN, "Replace the results of an earlier run.")
    append: bool = setting(
        False, kinds.BOOLEAN, "Add to the earlier memberships. A repeated run adds nothing."
    )
    partition_by: list[str] | None = setting(
        None, kinds.COLUMNS, "Columns to partition the memberships by, such as the day."
    )
    batch: str | None = setting(
        None, kinds.TEXT, "A name for this run's rows, written as the partition column 'batch'."
    )

    def __post_init__(self) -> None:
        if self.output_table and self.folder is None:
            raise SettingsError("With --output-table, --output must be a folder.")
        if self.append and not self.table and self.format not in PLAIN_FORMATS:
            raise SettingsError(
                f"--append cannot tell a repeated run in the format {self.format!r}. "
                "Write to a catalog table with --output-table."
            )

    @property
    def folder(self) -> str | None:
        return None if (self.output or "table:").startswith("table:") else self.output

    @property
    def table(self) -> str | None:
        name = self.output_table if self.folder else self.output
        return name and name.removeprefix("table:")

    @property
    def format(self) -> str | None:
        """None leaves a table's format to the catalog."""
        return (self.output_format or "").lower() or (None if self.table else "parquet")
