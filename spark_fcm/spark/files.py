"""Folders of text at any place that a session can reach."""

import re
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_fcm.core.storage import PART, Files, LocalFiles
from spark_fcm.spark.shipping import is_connect


def files_of(spark: SparkSession) -> Files:
    return ConnectFiles(spark) if is_connect(spark) else HadoopFiles(spark)


class HadoopFiles:
    """Through the driver's JVM, with no Spark job. A local path needs not even that."""

    def __init__(self, spark: Any) -> None:
        self._jvm, self._conf = spark._jvm, spark._jsparkSession.sessionState().newHadoopConf()

    def _locate(self, folder: str) -> tuple[Any, Any, str | None]:
        """The file system, the path in it, and the same as a local path if it is one."""
        path = self._jvm.org.apache.hadoop.fs.Path(folder)
        system = path.getFileSystem(self._conf)
        uri = system.makeQualified(path).toUri()
        return system, path, uri.getPath() if uri.getScheme() == "file" else None

    def read(self, folder: str) -> list[str]:
        system, path, local = self._locate(folder)
        if local:
            return LocalFiles().read(local)
        lines = []
        for status in system.listStatus(path) if system.exists(path) else []:
            if status.getPath().getName().startswith("part-"):
                stream = system.open(status.getPath())
                try:
                    content = self._jvm.org.apache.commons.io.IOUtils.toByteArray(stream)
                finally:
                    stream.close()
                lines += filter(None, content.decode(errors="replace").split("\n"))
        return lines

    def write(self, folder: str, lines: list[str]) -> None:
        system, path, local = self._locate(folder)
        if local:
            return LocalFiles().write(local, lines)
        stream = system.create(path.suffix(f"/{PART}"), True)
        try:
            for line in lines:
                stream.write(f"{line}\n".encode())
        finally:
            stream.close()
        for status in system.listStatus(path):
            if status.getPath().getName() != PART:
                system.delete(status.getPath(), False)
        return None

    def remove(self, folder: str) -> None:
        system, path, _ = self._locate(folder)
        system.delete(path, True)

    def exists(self, path: str) -> bool:
        system, found, _ = self._locate(path)
        return bool(system.exists(found) and len(system.listStatus(found)))


class ConnectFiles:
    """Through DataFrames, which can neither rename nor delete."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark

    def _collect(self, kind: str, path: str, take: str, most: int) -> list[str]:
        literal = re.sub(r"([\\*?\[\]{}])", r"\\\1", path)  # a reader takes its path as a glob
        reader = self._spark.read.format(kind).option("recursiveFileLookup", True)
        try:
            return [row[0] for row in reader.load(literal).select(take).limit(most).collect()]
        except AnalysisException as error:
            if "PATH_NOT_FOUND" not in str(error):
                raise
            return []

    def _replace(self, folder: str, lines: DataFrame) -> None:
        lines.coalesce(1).write.mode("overwrite").option("compression", "none").text(folder)

    def read(self, folder: str) -> list[str]:
        return self._collect("text", folder, "value", 10**6)

    def write(self, folder: str, lines: list[str]) -> None:
        self._replace(folder, self._spark.createDataFrame([(line,) for line in lines], "v string"))

    def remove(self, folder: str) -> None:
        self._replace(folder, self._spark.range(0).select(F.lit("")))

    def exists(self, path: str) -> bool:
        return bool(self._collect("binaryFile", path, "path", 1))
