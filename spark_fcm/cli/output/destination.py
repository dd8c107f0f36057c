"""All that one run writes: checked before the work, staged during it, and published after it."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame, SparkSession

from spark_fcm.cli.console import log
from spark_fcm.cli.output.catalog import CatalogTable
from spark_fcm.cli.output.files import plan_append, write_files
from spark_fcm.cli.output.folder import DRIFT, MEMBERSHIPS, SUMMARY, Folder, open_folder
from spark_fcm.cli.output.rows import Rows
from spark_fcm.cli.output.settings import TRANSACTIONAL_FORMATS, OutputSettings
from spark_fcm.cli.output.storage import located, qualified, storage_at
from spark_fcm.core.errors import SettingsError
from spark_fcm.spark.jobs import running_jobs


@dataclass(frozen=True)
class Destination:
    spark: SparkSession
    settings: OutputSettings
    folder: Folder | None
    table: CatalogTable | None

    def refuse_own_input(self, source: str, frame: DataFrame) -> None:
        """A run must not replace what it reads, nor leave its results for the next one to read."""
        kind, _, name = source.partition(":")
        if self.table and kind == "table" and self.table.is_named(name):
            raise SettingsError(f"Table {self.table.name} is the input. Choose another output.")
        if not self.folder:
            return
        root = qualified(self.spark, self.folder.storage.root)
        place = located(self.spark, source)
        if f"{root}/".startswith(f"{place}/"):
            raise SettingsError(
                f"--output {root} lies in the input, so the next run would read it. "
                "Choose a folder outside."
            )
        if self.settings.overwrite or self.settings.append:
            files = (re.sub("^file:/+", "/", unquote(uri)) for uri in frame.inputFiles())
            guarded = root if self.settings.overwrite else f"{root}/{MEMBERSHIPS}"
            if any(f"{path}/".startswith(f"{guarded.rstrip('/')}/") for path in (place, *files)):
                raise SettingsError(
                    f"--output {root} holds the input, so it will not be overwritten. "
                    "Choose another folder."
                )

    def staged_uri(self, name: str) -> str:
        assert self.folder
        return self.folder.staged_uri(name)

    def write_text(self, name: str, text: str) -> None:
        assert self.folder
        self.folder.write_text(name, text)

    def write(self, rows: Rows) -> None:
        log.info("Writing the memberships")
        if self.table:
            self.table.write(rows, self.settings.append, self.settings.overwrite)
        elif self.folder:
            write_files(self.folder, rows, self.settings.overwrite)

    def publish(
        self, rows: Rows, summary: dict[str, Any], drift: dict[str, Any] | None
    ) -> list[str]:
        """Returns what was written, in words."""
        written = [f"table {self.table.name}"] if self.table else []
        if not self.folder:
            return written
        if drift:
            self.folder.write_json(DRIFT, {"model_id": summary["model_id"], **drift})
        appending, record = None, rows.record()
        if self.table:
            earlier = self.folder.earlier  # files that an earlier run wrote stay as they are
            record = {key: earlier[key] for key in record if key in earlier}
            record["table"] = self.table.name
        elif self.settings.format in TRANSACTIONAL_FORMATS:
            record["entries"] = [MEMBERSHIPS]
        elif self.settings.append:
            appending = plan_append(self.folder, rows, self.settings.overwrite)
        names = self.folder.publish(summary | {"output": record}, appending)
        return [f"{', '.join(names)} in {self.settings.output}", *written]


@contextmanager
def open_destination(
    spark: SparkSession, settings: OutputSettings, also: tuple[str, ...] = ()
) -> Iterator[Destination]:
    """`also` names the entries that the command writes beside memberships, summary and drift."""
    with ExitStack() as stack:
        folder = table = None
        if settings.table:
            table = CatalogTable(spark, settings.table)
            table.claim(settings.overwrite or settings.append)
        if settings.folder:
            folder = stack.enter_context(open_folder(storage_at(spark, settings.folder)))
            staged = not table and settings.format not in TRANSACTIONAL_FORMATS
            each_run = (MEMBERSHIPS, SUMMARY, DRIFT) if staged else (SUMMARY, DRIFT)
            replaceable = each_run if settings.append else ()
            names = (*also, *each_run)
            folder.claim(names, names if settings.overwrite else replaceable)
        with running_jobs(spark):
            yield Destination(spark, settings, folder, table)
