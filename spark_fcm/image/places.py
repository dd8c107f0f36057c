"""Paths and URIs, through Arrow's file systems, which the driver and the executors both have."""

import os
import posixpath
import re
from dataclasses import dataclass, replace
from typing import BinaryIO

from pyarrow import ArrowException, fs

from spark_fcm.core.errors import SettingsError
from spark_fcm.core.secrets import redact
from spark_fcm.core.storage import PART, Files, LocalFiles, lines_of, local_path


@dataclass(frozen=True)
class Place:
    """A file or folder. It pickles."""

    filesystem: fs.FileSystem
    path: str

    @staticmethod
    def of(location: str) -> "Place":
        if not re.match(r"(?!file:)[A-Za-z][\w+.-]+:/", location):
            return Place(fs.LocalFileSystem(), os.path.abspath(local_path(location)))
        try:
            # Arrow would take a glob's ? for the start of a query.
            uri = re.sub(r"\?(?![\w-]+=)", "%3F", re.sub("^s3[an]:", "s3:", location))
            filesystem, path = fs.FileSystem.from_uri(uri)
        except (ArrowException, OSError) as error:
            raise SettingsError(
                f"Cannot open {redact(location)}: {redact(str(error))}. "
                "Images need a path that every executor sees, or a URI that PyArrow opens."
            ) from None
        return Place(filesystem, path.rstrip("/"))

    def __truediv__(self, name: str) -> "Place":
        return replace(self, path=posixpath.join(self.path, name))

    @property
    def parent(self) -> "Place":
        return replace(self, path=posixpath.dirname(self.path))

    def holds(self, other: "Place") -> bool:
        """Whether `other` is this place or lies in it, by whatever links."""
        own, others = (os.path.realpath(p.path) if p.is_local else p.path for p in (self, other))
        same_system = self.filesystem.type_name == other.filesystem.type_name
        return same_system and f"{others}/".startswith(f"{own.rstrip('/')}/")

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def is_file(self) -> bool:
        return self.filesystem.get_file_info(self.path).is_file

    @property
    def is_folder(self) -> bool:
        return self.filesystem.get_file_info(self.path).type == fs.FileType.Directory

    def entries(self) -> dict[str, bool]:
        """What a folder holds, each name with whether it is a folder."""
        if self.is_local:  # Arrow passes over a broken link, and fails on a name that is not UTF-8
            return {entry.name: entry.is_dir() for entry in os.scandir(self.path)}
        listed = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return {info.base_name: info.type == fs.FileType.Directory for info in listed}

    def open(self) -> BinaryIO:
        return (
            open(self.path, "rb") if self.is_local else self.filesystem.open_input_file(self.path)
        )

    def write(self, data: bytes) -> None:
        self.filesystem.create_dir(posixpath.dirname(self.path))
        with self.filesystem.open_output_stream(self.path, compression=None) as stream:
            stream.write(data)


class _ArrowFiles:
    def read(self, folder: str) -> list[str]:
        part = Place.of(folder) / PART
        if not part.is_file:
            return []
        with part.open() as file:
            return lines_of(file.read())

    def write(self, folder: str, lines: list[str]) -> None:
        (Place.of(folder) / PART).write("".join(f"{line}\n" for line in lines).encode())

    def remove(self, folder: str) -> None:
        if (place := Place.of(folder)).is_folder:
            place.filesystem.delete_dir(place.path)

    def exists(self, path: str) -> bool:
        place = Place.of(path)
        below = fs.FileSelector(place.path, allow_not_found=True, recursive=True)
        return place.is_file or any(info.is_file for info in place.filesystem.get_file_info(below))


def files_at(location: str) -> Files:
    return LocalFiles() if Place.of(location).is_local else _ArrowFiles()
