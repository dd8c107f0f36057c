"""Sends this package to the executors, which need not have it installed."""

from __future__ import annotations

import io
import logging
import tempfile
import threading
import uuid
import zipfile
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakSet

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)
_served: WeakSet[object] = WeakSet()
_lock = threading.Lock()


def is_connect(spark: SparkSession) -> bool:
    """Whether the session is Spark Connect's, which has no RDDs and no JVM in reach."""
    return any(".connect." in kind.__module__ for kind in type(spark).__mro__)


def _walk(folder: Traversable, prefix: str) -> Iterator[tuple[str, bytes]]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_file():
            yield f"{prefix}/{entry.name}", entry.read_bytes()
        elif entry.name != "__pycache__":
            yield from _walk(entry, f"{prefix}/{entry.name}")


def package_zip() -> bytes:
    """The package as a zip for `--py-files`, whether it now runs from a folder or a zip."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in _walk(files("spark_fcm"), "spark_fcm"):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


@cache
def _zip_folder() -> tempfile.TemporaryDirectory[str]:
    """Lives as long as the process: Spark serves the file to executors that join later."""
    folder = tempfile.TemporaryDirectory(prefix="spark_fcm-")
    Path(folder.name, f"spark_fcm-{uuid.uuid4().hex[:12]}.zip").write_bytes(package_zip())
    return folder


def ship(spark: SparkSession) -> None:
    """Make `spark_fcm` importable in the session's Python workers. Only the first call works."""
    receiver = spark if is_connect(spark) else spark.sparkContext
    with _lock:
        if receiver in _served:
            return
        archive = str(next(Path(_zip_folder().name).iterdir()))
        try:
            if is_connect(spark):
                spark.addArtifacts(archive, pyfile=True)
            else:
                spark.sparkContext.addPyFile(archive)
        except Exception as refusal:  # each platform refuses with an error of its own
            log.warning("spark_fcm could not be shipped, so the executors need it: %s", refusal)
        _served.add(receiver)
