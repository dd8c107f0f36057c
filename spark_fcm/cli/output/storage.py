"""One folder, on the local disk or at a URI, with the few operations that publishing needs."""

from __future__ import annotations

import os
import posixpath
import re
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from pyarrow import ArrowException, fs

from spark_fcm.core.errors import SettingsError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Storage(ABC):
    """Paths are relative to `root`, which is written as Spark takes it."""

    root: str
    local: str | None = None  # the folder's path, where it is on this machine

    def uri(self, path: str) -> str:
        return posixpath.join(self.root, path) if path else self.root

    @abstractmethod
    def names(self, path: str = "") -> dict[str, bool]:
        """What a folder holds, each name with whether it is a folder. Empty if there is none."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def write(self, path: str, data: bytes) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None:
        """Delete a folder with all that it holds."""

    @abstractmethod
    def rename(self, source: str, target: str) -> bool:
        """Move to a free name, making its parents. False if that can't be done in one step."""

    def exists(self, path: str) -> bool:
        return posixpath.basename(path) in self.names(posixpath.dirname(path))

    def files(self, path: str) -> list[str]:
        """Every file below a folder, relative to it."""
        found = []
        for name, is_folder in self.names(path).items():
            below = self.files(posixpath.join(path, name)) if is_folder else [""]
            found += [f"{name}/{rest}" if rest else name for rest in below]
        return found

    def move(self, source: str, target: str) -> None:
        """Move a file or a folder, or what an interrupted move has left of it."""
        siblings = self.names(posixpath.dirname(source))
        is_folder = siblings.get(posixpath.basename(source))
        if is_folder is None:
            return
        if not is_folder:
            if not self.rename(source, target):
                raise OSError(f"Could not move {self.uri(source)} to {self.uri(target)}")
        elif self.exists(target) or not self.rename(source, target):
            for name in self.names(source):
                self.move(f"{source}/{name}", f"{target}/{name}")
            self.remove(source)


class ArrowStorage(Storage):
    """The local disk, and the object stores that this process can reach without Java."""

    def __init__(self, root: str, filesystem: fs.FileSystem, base: str):
        self.root, self._fs, self._base = root, filesystem, base
        self.local = base if isinstance(filesystem, fs.LocalFileSystem) else None

    def _at(self, path: str) -> str:
        return posixpath.join(self._base, path) if path else self._base

    def names(self, path: str = "") -> dict[str, bool]:
        if self._fs.get_file_info(self._at(path)).type != fs.FileType.Directory:
            return {}
        listed = self._fs.get_file_info(fs.FileSelector(self._at(path)))
        return {info.base_name: info.type == fs.FileType.Directory for info in listed}

    def read(self, path: str) -> bytes:
        with self._fs.open_input_stream(self._at(path), compression=None) as stream:
            return stream.read()

    def write(self, path: str, data: bytes) -> None:
        self._fs.create_dir(posixpath.dirname(self._at(path)))
        with self._fs.open_output_stream(self._at(path), compression=None) as stream:
            stream.write(data)

    def remove(self, path: str) -> None:
        if self._fs.get_file_info(self._at(path)).type == fs.FileType.Directory:
            self._fs.delete_dir(self._at(path))

    def rename(self, source: str, target: str) -> bool:
        if not (self.local or self._fs.get_file_info(self._at(source)).is_file):
            return False
        self._fs.create_dir(posixpath.dirname(self._at(target)))
        self._fs.move(self._at(source), self._at(target))
        return True


class HadoopStorage(Storage):
    """Any file system that Spark's driver is set up for."""

    def __init__(self, root: str, filesystem: Any, jvm: Any):
        self.root, self._fs, self._jvm = root, filesystem, jvm
        self._path_class = jvm.org.apache.hadoop.fs.Path

    def _at(self, path: str) -> Any:
        return self._path_class(self.uri(path))

    def names(self, path: str = "") -> dict[str, bool]:
        if not self._fs.isDirectory(self._at(path)):
            return {}
        listed = self._fs.listStatus(self._at(path))
        return {status.getPath().getName(): status.isDirectory() for status in listed}

    def read(self, path: str) -> bytes:
        stream = self._fs.open(self._at(path))
        try:
            return bytes(self._jvm.org.apache.commons.io.IOUtils.toByteArray(stream))
        finally:
            stream.close()

    def write(self, path: str, data: bytes) -> None:
        stream = self._fs.create(self._at(path))
        try:
            stream.write(data)
        finally:
            stream.close()

    def remove(self, path: str) -> None:
        self._fs.delete(self._at(path), True)

    def rename(self, source: str, target: str) -> bool:
        self._fs.mkdirs(self._at(target).getParent())
        return self._fs.rename(self._at(source), self._at(target))


def has_scheme(location: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+:/", location) is not None


def qualified(spark: SparkSession, location: str) -> str:
    """A location in one spelling: a real path if it is on this machine, else a full URI."""
    if hadoop := _hadoop_path(spark, location):
        path, filesystem = hadoop
        location = filesystem.makeQualified(path).toString()
    if has_scheme(location) and not location.startswith("file:"):
        return location.rstrip("/")
    return os.path.realpath(re.sub(r"^file:/+", "/", location))


def located(spark: SparkSession, source: str) -> str:
    """The input in one spelling, if it is made of files."""
    try:
        return source if re.match("table:|jdbc:|-$", source) else qualified(spark, source)
    except Exception:  # a connector's own kind of address, which no file system knows
        return source


def storage_at(spark: SparkSession, location: str) -> Storage:
    place = qualified(spark, location)
    if not has_scheme(place):
        # On a cluster, a bare path would mean the default file system.
        return local_storage(place, "file:" if has_scheme(location) else "")
    if hadoop := _hadoop_path(spark, place):
        return HadoopStorage(place, hadoop[1], spark._jvm)
    try:
        return ArrowStorage(place, *fs.FileSystem.from_uri(place))
    except (ArrowException, OSError) as error:
        raise SettingsError(
            f"Spark Connect cannot move files, and this process cannot open {place} itself: "
            f"{error}. Use a folder that both it and the server see, such as a Databricks volume."
        ) from None


def local_storage(path: str, scheme: str = "") -> Storage:
    return ArrowStorage(scheme + path, fs.LocalFileSystem(), path)


def _hadoop_path(spark: Any, location: str) -> tuple[Any, Any] | None:
    """The path and its file system, as Java objects. Spark Connect has none."""
    from spark_fcm.spark.shipping import is_connect

    if is_connect(spark):
        return None
    path = spark._jvm.org.apache.hadoop.fs.Path(location)
    return path, path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
