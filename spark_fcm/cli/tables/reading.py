"""From the job's INPUT to a table."""

from dataclasses import replace
from functools import partial, reduce

from pyspark.sql import DataFrame, SparkSession

from spark_fcm.cli.tables.conditions import filtered
from spark_fcm.cli.tables.delimited import read_csv
from spark_fcm.cli.tables.failures import explained
from spark_fcm.cli.tables.files import Files, find_files
from spark_fcm.cli.tables.json_lines import read_json
from spark_fcm.cli.tables.notation import Notation
from spark_fcm.cli.tables.settings import ReadSettings
from spark_fcm.cli.tables.table import Contents, Table

_SYNONYMS = {"tsv": "csv", "jsonl": "json", "ndjson": "json"}
_KNOWN = ("csv", "json", "parquet", "orc")


def read_table(spark: SparkSession, source: str, settings: ReadSettings) -> Table:
    """Read a path, glob, URI or `table:NAME`. Raises DataError if it cannot be read whole."""
    reading = partial(explained, f"Could not read {source}", settings.spark_options)
    format = (settings.format or "").lower()
    format = _SYNONYMS.get(format, format)
    partitions: tuple[str, ...] = ()

    with reading():
        if source.startswith(("table:", "jdbc:")) or format not in ("", *_KNOWN):
            load = partial(_read_through, spark, source, settings)
        else:
            files = find_files(spark, source, settings.spark_options)
            format = format or files.format()
            if format in _KNOWN:
                load = partial(_read_files, files, format, settings)
                partitions = tuple(files.partitions.names)
            else:
                load = partial(_read_through, spark, source, replace(settings, format=format))

    table = Table(load, reading, partitions)
    if not partitions:
        table.types  # noqa: B018  (no filter can spare any of the reading, so fail now)
    return table


def _read_files(files: Files, format: str, settings: ReadSettings, filters: list[str]) -> Contents:
    if format == "csv":
        return read_csv(files, settings, filters)
    if format == "json":
        contents = read_json(files, settings)
    else:
        # Otherwise one file's schema serves all, and columns that only others have are lost.
        contents = _typed(files.load(format, {"mergeschema": "true"}), settings)
    return replace(contents, frame=reduce(filtered, filters, contents.frame))


def _read_through(
    spark: SparkSession, source: str, settings: ReadSettings, filters: list[str]
) -> Contents:
    reader = spark.read.options(**(settings.read_options or {}))
    if source.startswith("table:"):
        frame = reader.table(source.removeprefix("table:"))
    elif source.startswith("jdbc:"):
        frame = reader.format(settings.format or "jdbc").option("url", source).load()
    else:
        frame = reader.load(None if source == "-" else source, format=settings.format)
    return _typed(reduce(filtered, filters, frame), settings)


def _typed(frame: DataFrame, settings: ReadSettings) -> Contents:
    return Contents(frame, Notation(settings.decimal, tuple(settings.missing or ())))
