"""Memberships as files in the output folder."""

import posixpath
import re
from typing import Any

from pyspark.sql import DataFrame

from spark_fcm.cli.output.folder import MEMBERSHIPS, Appending, Folder
from spark_fcm.cli.output.rows import BATCH, Rows
from spark_fcm.cli.output.settings import PLAIN_FORMATS, TRANSACTIONAL_FORMATS
from spark_fcm.core.errors import SettingsError


def write_files(folder: Folder, rows: Rows, overwrite: bool) -> None:
    in_place = rows.format in TRANSACTIONAL_FORMATS
    uri = folder.storage.uri(MEMBERSHIPS) if in_place else folder.staged_uri(MEMBERSHIPS)
    # The mode matters where nothing is staged: in place, or if the format ignores the path, as
    # jdbc does. What is there is ours only if the last run wrote it in just this way.
    is_ours = folder.earlier.get("target") == rows.target()
    rows.writer().mode("overwrite" if overwrite and is_ours else "error").save(uri)
    if rows.format in PLAIN_FORMATS and not folder.storage.exists(folder.staged(MEMBERSHIPS)):
        raise SettingsError(
            f"Spark and this process see different folders at {folder.storage.root}. "
            "Give --output a URI or a folder that both share."
        )


def plan_append(folder: Folder, rows: Rows, overwrite: bool) -> Appending | None:
    """The staged partitions replace those of the same name, and all others stay."""
    storage, earlier = folder.storage, folder.earlier
    if not storage.exists(MEMBERSHIPS):
        return None
    place = storage.uri(MEMBERSHIPS)
    if earlier["format"] != rows.format:
        raise SettingsError(f"{place} is {earlier['format']}. Append in that --output-format.")

    if not earlier["partition_by"] and rows.partitions == [BATCH]:
        # A run without --append becomes the first batch.
        rows.check_layout(place, earlier["columns"] | {BATCH: "string"}, [BATCH])
        there = {f"{BATCH}={earlier['batch']}": MEMBERSHIPS}
    else:
        rows.check_layout(place, earlier["columns"], earlier["partition_by"])
        there = {name: f"{MEMBERSHIPS}/{name}" for name in _partitions(folder, MEMBERSHIPS)}

    staged = folder.staged(MEMBERSHIPS)
    both = sorted(there.keys() & _partitions(folder, staged))
    if both:
        rows.check_repeat(
            storage.uri(there[both[0]]) + (" or another partition" if both[1:] else ""),
            _read(rows, [storage.uri(there[name]) for name in both]),
            _read(rows, [storage.uri(f"{staged}/{name}") for name in both]),
            overwrite,
        )
    kept = {path: f"{MEMBERSHIPS}/{name}" for name, path in there.items() if name not in both}
    return Appending(kept, [there[name] for name in both])


def _partitions(folder: Folder, path: str) -> set[str]:
    return {posixpath.dirname(file) for file in folder.storage.files(path)} - {""}


def _read(rows: Rows, uris: list[str]) -> DataFrame:
    reader: Any = rows.frame.sparkSession.read.format(rows.format or "parquet")
    # Spark takes these as globs.
    literal = [re.sub(r"[][{}*?\\]", r"\\\g<0>", uri) for uri in uris]
    return reader.options(**rows.options).option("recursiveFileLookup", "true").load(literal)
