"""Folders of text at any place that a session can reach."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_fcm.core.secrets import redact
from spark_fcm.core.storage import PART, Files, LocalFiles, lines_of
from spark_fcm.spark.causes import is_sparks, root_cause
from spark_fcm.spark.shipping import is_connect

# Hadoop refuses to read a file that disagrees with its checksum, as a half-written one does.
_TORN = re.compile("ChecksumException|EOFException")
_UNREADABLE = ["unreadable"]
_MOST_LINES = 10**6


def files_of(spark: SparkSession) -> Files:
    return ConnectFiles(spark) if is_connect(spark) else HadoopFiles(spark)


@contextmanager
def _reaching(path: str) -> Iterator[None]:
    """Raise Spark's failure as one line, without the secrets that the path may hold."""
    try:
        yield
    except Exception as error:
        if not is_sparks(error):
            raise
        cause = redact(root_cause(error), path)
        raise OSError(f"Spark failed at {redact(path)}: {cause:.500}") from None


class HadoopFiles:
    """Through the driver's JVM, with no Spark job. A local path needs not even that."""

    def __init__(self, spark: Any) -> None:
        self._spark = spark

    @contextmanager
    def _at(self, folder: str) -> Iterator[tuple[Any, Any, str | None]]:
        """The file system, the path in it, and the same as a local path if it is one."""
        with _reaching(folder):
            path = self._spark._jvm.org.apache.hadoop.fs.Path(folder)
            system = path.getFileSystem(self._spark._jsparkSession.sessionState().newHadoopConf())
            uri = system.makeQualified(path).toUri()
            yield system, path, uri.getPath() if uri.getScheme() == "file" else None

    def read(self, folder: str) -> list[str]:
        with self._at(folder) as (system, path, local):
            if local:
                return LocalFiles().read(local)
            listed = system.listStatus(path) if system.exists(path) else []
            parts = [s.getPath() for s in listed if s.getPath().getName().startswith("part-")]
            return [line for part in parts for line in self._lines(system, part)]

    def _lines(self, system: Any, file: Any) -> list[str]:
        try:
            with closing(system.open(file)) as stream:
                return lines_of(self._spark._jvm.org.apache.commons.io.IOUtils.toByteArray(stream))
        except Exception as error:
            if _TORN.search(str(error)):
                return _UNREADABLE
            raise

    def write(self, folder: str, lines: list[str]) -> None:
        with self._at(folder) as (system, path, local):
            if local:
                LocalFiles().write(local, lines)
                return
            with closing(system.create(path.suffix(f"/{PART}"), True)) as stream:
                for line in lines:
                    stream.write(f"{line}\n".encode())
            for status in system.listStatus(path):
                if status.getPath().getName() != PART:
                    system.delete(status.getPath(), True)

    def remove(self, folder: str) -> None:
        with self._at(folder) as (system, path, _):
            system.delete(path, True)

    def exists(self, path: str) -> bool:
        with self._at(path) as (system, found, local):
            if local:
                return LocalFiles().exists(local)
            return system.exists(found) and system.listFiles(found, True).hasNext()


class ConnectFiles:
    """Through DataFrames, which can neither rename nor delete."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def _collect(self, kind: str, path: str, take: str, most: int) -> list[str]:
        literal = re.sub(r"([\\*?\[\]{}])", r"\\\1", path)  # a reader takes its path as a glob
        reader = self._spark.read.format(kind).option("recursiveFileLookup", True)
        with _reaching(path):
            try:
                return [row[0] for row in reader.load(literal).select(take).limit(most).collect()]
            except Exception as error:
                if "PATH_NOT_FOUND" in str(error):
                    return []
                if _TORN.search(str(error)):
                    return _UNREADABLE
                raise

    def read(self, folder: str) -> list[str]:
        return self._collect("text", folder, "value", _MOST_LINES)

    def write(self, folder: str, lines: list[str]) -> None:
        if lines:
            frame = self._spark.createDataFrame([(line,) for line in lines], "line string")
        else:
            frame = self._spark.range(0).select(F.lit(""))
        with _reaching(folder):
            frame.coalesce(1).write.mode("overwrite").option("compression", "none").text(folder)

    def remove(self, folder: str) -> None:
        self.write(folder, [])

    def exists(self, path: str) -> bool:
        return bool(self._collect("binaryFile", path, "path", 1))
