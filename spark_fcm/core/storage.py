"""A document in a folder that a crash at any moment leaves whole: the old one or the new one.

Object stores have no atomic rename, and Spark Connect can only write folders of text. So the
document lives in one of two slots. A new one goes into the free slot, with a higher generation, and
only then is the other emptied. A slot holds a header line and the JSON text in numbered pieces, and
counts only if the text matches the header's digest.
"""

import hashlib
import json
import os
import re
import shutil
import uuid
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlparse
from urllib.request import url2pathname

from spark_fcm.core.errors import ModelError, SettingsError
from spark_fcm.core.secrets import redact

FORMAT = 1
PART = "part-00000.txt"
SLOTS = ("fcm-a", "fcm-b")  # whatever lies under these names is ours to replace
_PIECE = 2**20  # characters; Spark Connect limits the size of a row


class Files(Protocol):
    """Folders of text lines."""

    def read(self, folder: str) -> list[str]:
        """The lines of the folder's files: none if it does not exist."""

    def write(self, folder: str, lines: list[str]) -> None:
        """Replace the folder's content."""

    def remove(self, folder: str) -> None:
        """Delete the folder or, where that is impossible, empty it."""

    def exists(self, path: str) -> bool:
        """Whether the path is a file, or a folder with a file somewhere below it."""


class LocalFiles:
    def read(self, folder: str) -> list[str]:
        try:
            parts = sorted(local_path(folder).glob("part-*"))
            return [line for part in parts for line in lines_of(part.read_bytes())]
        except FileNotFoundError:  # a save has just retired it
            return []

    def write(self, folder: str, lines: list[str]) -> None:
        path = local_path(folder)
        path.mkdir(parents=True, exist_ok=True)
        pending = path / f".pending-{uuid.uuid4().hex}"
        with open(pending, "w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in lines)
            file.flush()
            os.fsync(file.fileno())
        (path / f".{PART}.crc").unlink(missing_ok=True)  # Hadoop's checksum of an earlier file
        pending.replace(path / PART)
        for stale in set(path.glob("part-*")) - {path / PART}:
            stale.unlink()

    def remove(self, folder: str) -> None:
        if local_path(folder).exists():
            shutil.rmtree(local_path(folder))

    def exists(self, path: str) -> bool:
        found = local_path(path)
        return found.is_file() or any(files for _, _, files in os.walk(found))


def lines_of(content: bytes) -> list[str]:
    return [line.decode(errors="replace") for line in content.splitlines() if line]


def local_path(path: str) -> Path:
    if path.startswith("file:"):
        return Path(url2pathname(urlparse(path).path))
    if re.match(r"[A-Za-z][\w+.-]+:/", path):
        raise SettingsError(
            f"{redact(path)} is not a local path, and only Spark reaches others. "
            "Mount the folder or copy it to this machine."
        )
    return Path(path)


def check_format(version: int, folder: str) -> None:
    if version > FORMAT:
        raise ModelError(
            f"{redact(folder)} has format {version}, from a newer spark_fcm. "
            f"This one reads up to format {FORMAT}: upgrade it."
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _parse(lines: list[str], folder: str) -> tuple[int, str] | None:
    """The generation and the text of a whole slot."""
    header, *pieces = sorted(lines, key=lambda line: (not line.startswith("{"), line[:6])) or [""]
    try:
        fields = json.loads(header)
        check_format(fields["format"], folder)
        text = "".join(piece[7:] for piece in pieces)
        return (fields["generation"], text) if _digest(text) == fields["sha256"] else None
    except (json.JSONDecodeError, KeyError, TypeError):
        return None


class Shelf:
    """The two slots under one folder."""

    def __init__(self, files: Files, folder: str) -> None:
        self._files, self._folder = files, folder
        contents = {slot: files.read(f"{folder}/{slot}") for slot in SLOTS}
        whole = [(*found, slot) for slot in SLOTS if (found := _parse(contents[slot], folder))]
        self._generation, self._text, self._slot = max(whole, default=(0, "null", ""))
        self._used = {slot for slot in SLOTS if contents[slot]}

    @property
    def is_used(self) -> bool:
        """Whether a slot holds anything, whole or not."""
        return bool(self._used)

    def get(self) -> Any:
        """The newest whole document, or None."""
        return json.loads(self._text)

    def put(self, document: Any) -> None:
        text = json.dumps(document)
        slot = SLOTS[self._slot == SLOTS[0]]
        header = {"format": FORMAT, "generation": self._generation + 1, "sha256": _digest(text)}
        starts = enumerate(range(0, len(text), _PIECE))
        pieces = [f"{number:06} {text[start : start + _PIECE]}" for number, start in starts]
        self._files.write(f"{self._folder}/{slot}", [json.dumps(header), *pieces])
        self._generation, self._text, self._slot = self._generation + 1, text, slot
        self._retire(self._used - {slot})
        self._used = {slot}

    def clear(self) -> None:
        self._retire(self._used)
        self._text, self._used = "null", set()

    def _retire(self, slots: set[str]) -> None:
        for slot in slots:
            self._files.remove(f"{self._folder}/{slot}")
