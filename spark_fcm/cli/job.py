"""What `fit` and `predict` share: their settings, their Spark and their input."""

from __future__ import annotations

import argparse
import glob
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spark_fcm.cli import console
from spark_fcm.cli.closing import drift_in_words
from spark_fcm.cli.console import log
from spark_fcm.cli.failures import DriftError
from spark_fcm.cli.options import Group, Options, merged
from spark_fcm.cli.output.storage import has_scheme, located, storage_at
from spark_fcm.cli.session import SparkSettings, spark_session
from spark_fcm.core import kinds
from spark_fcm.core.drift import Standing, measure
from spark_fcm.core.errors import DataError, SettingsError
from spark_fcm.core.settings import Declared, setting

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from spark_fcm.cli.tables import Table
    from spark_fcm.ml.model import BaseModel

_BRIEF_BYTES = 16 * 2**20  # up to here, starting the JVM takes longer than its work


@dataclass(frozen=True)
class JobSettings(Declared):
    input: str | None = setting(None, kinds.TEXT, "A file, folder, glob or URI, or table:NAME.")
    where: str | None = setting(None, kinds.TEXT, "A SQL condition that picks the input's rows.")
    max_drift: float | None = setting(
        None, kinds.POSITIVE, "Publish nothing, and exit with 4, if the drift is above this."
    )


class Job:
    """One run of a command. Spark starts on first use, so that bad settings are refused at once."""

    def __init__(self, args: argparse.Namespace, options: Options, stack: ExitStack):
        self._args, self._options, self._stack = args, options, stack
        self.values = options.from_flags(args)
        console.keep_secrets({**self.values, "config": args.config})
        if args.config:
            self.values = merged(self._config(args.config), self.values)
            console.keep_secrets(self.values)

    def settings(self, group: type[Group]) -> Group:
        return self._options.group(group, self.values)

    def required(self, name: str, example: str) -> str:
        if not self.values.get(name):
            raise SettingsError(f"{self._args.command} needs {example}.")
        return self.values[name]

    @cached_property
    def spark(self) -> SparkSession:
        config = self._args.config or ""
        session = spark_session(
            self.settings(SparkSettings),
            verbose=self._args.verbose,
            catalog=_is_remote_file(config)  # what that names is not known yet
            or any(map(_is_table, [config, *self.values.values()]))
            or any(name.endswith("_table") for name in self.values),
            brief=_is_small(self.values.get("input", "")),
            imports=("pandas", "spark_fcm.ml.family"),
        )
        return self._stack.enter_context(session)

    def read(self) -> Table:
        from spark_fcm.cli.tables import ReadSettings, read_table

        settings = self.settings(JobSettings)
        log.info("Reading %s", settings.input)
        table = read_table(self.spark, self.values["input"], self.settings(ReadSettings))
        if not settings.where:
            return table
        return self._stack.enter_context(_filtered(table, settings.where))

    def origin(self) -> str:
        """Which rows are read, the same for every way to write the input's path."""
        place = console.without_secrets(located(self.spark, self.values["input"]))
        return f"{place} {self.values.get('where') or ''}"  # a new password is no new origin

    def load_model(self, path: str) -> BaseModel:
        from spark_fcm.cli.output.model_table import ModelTable
        from spark_fcm.ml.family import load_model

        return ModelTable(self.spark, path).load() if _is_table(path) else load_model(path)

    def weight_column(self, table: Table, earlier: BaseModel | None) -> str | None:
        """The one that was asked for, or else the earlier model's if the input has it."""
        if "weight_col" in self.values:
            return table.resolve(self.values["weight_col"]) if self.values["weight_col"] else None
        name = earlier.getWeightCol() if earlier else None
        return name if name in table.types else None

    def drift(self, earlier: BaseModel, now: Standing) -> dict[str, Any]:
        """Raises DriftError if it is above the limit."""
        drift = measure(Standing.of(earlier.fitted_), now)
        limit = self.settings(JobSettings).max_drift
        if limit is not None and drift["drift"] > limit:
            raise DriftError(
                f"{drift_in_words(drift)} That is above --max-drift {limit:g}, "
                "so nothing was written."
            )
        return {"compared_with": earlier.id, **drift}

    def summary(self, model: BaseModel, found: dict[str, Any]) -> dict[str, Any]:
        """For summary.json. "settings" are the config keys that repeat the run."""
        run = {"command": self._args.command, "model_id": model.id, "names": model.clusterNames}
        return run | found | {"settings": self.recorded_settings()}

    def recorded_settings(self) -> dict[str, Any]:
        return {name: _for_the_record(name, value) for name, value in self.values.items()}

    def _config(self, location: str) -> dict[str, Any]:
        if _is_table(location):
            rows = self.spark.table(location.removeprefix("table:")).select("key", "value")
            values = self._options.from_rows(rows.dropna().collect(), location)
        else:
            values = self._options.from_config(self._text_at(location), location)
        if _is_table(location) or _is_remote_file(location):
            for key in values.keys() & SparkSettings.options().keys():
                raise SettingsError(
                    f"{location} sets {key!r}, but Spark must be running to read it. "
                    f"Give --{key} as a flag."
                )
        return values

    def _text_at(self, location: str) -> str:
        remote = _is_remote_file(location)
        parent, _, name = location.rpartition("/")
        if remote and not (storage := storage_at(self.spark, f"{parent}/")).exists(name):
            raise SettingsError(f"There is no config file {location}.")
        try:
            data = storage.read(name) if remote else Path(_local(location)).read_bytes()
            return data.decode("utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise SettingsError(f"Cannot read the config file {location}: {error}.") from None


@contextmanager
def open_job(args: argparse.Namespace, options: Options) -> Iterator[Job]:
    with ExitStack() as stack:
        yield Job(args, options, stack)


@contextmanager
def _filtered(table: Table, condition: str) -> Iterator[Table]:
    """A filter that nothing passes is looked for only after a failure: that costs a Spark job."""
    passed = table.where(condition)
    try:
        yield passed
    except DataError:
        if passed.frame.isEmpty():
            raise DataError(f"The input has no rows that pass --where {condition!r}.") from None
        raise


def _for_the_record(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return console.without_secret_values(value)
    is_place = isinstance(value, str) and name != "where"  # day_key = 7 is no secret
    return console.without_secrets(value) if is_place else value


def _is_table(value: Any) -> bool:
    return isinstance(value, str) and value.startswith("table:")


def _local(location: str) -> str:
    return location.removeprefix("file:").removeprefix("//")


def _is_remote_file(location: str) -> bool:
    return has_scheme(location) and not location.startswith("file:")


def _is_small(source: str) -> bool:
    paths = [source] if os.path.exists(source) else glob.glob(_local(source))
    files = (file for path in map(Path, paths) for file in (path, *path.rglob("*")))
    sizes = accumulate(file.stat().st_size for file in files if file.is_file())
    return bool(paths) and all(size <= _BRIEF_BYTES for size in sizes)
