"""Which files a file name, folder or glob means, and what their results are called."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import count

from spark_fcm.core.errors import DataError, listing
from spark_fcm.core.secrets import redact
from spark_fcm.image.formats import FORMATS, SUFFIXES
from spark_fcm.image.places import Place

LABELS, OVERLAYS, MEMBERSHIPS, AREAS = "labels", "overlays", "memberships", "areas.csv"
RESULTS = (LABELS, OVERLAYS, MEMBERSHIPS, AREAS, "model", "summary.json")


@dataclass(frozen=True, slots=True)
class Source:
    """`path` is relative to its listing's root. Results are named `output` and a suffix."""

    path: str
    output: str

    @property
    def name(self) -> str:
        return _printable(self.path)


@dataclass(frozen=True)
class Listing:
    """`others` counts the files that were passed over, by their suffix."""

    root: Place
    sources: list[Source]
    others: dict[str, int]

    @staticmethod
    def of(location: str, without: Place | None = None) -> "Listing":
        """A name that exists is never taken for a glob. What lies in `without` is left out."""
        place = Place.of(location)
        if place.is_file:
            name = posixpath.basename(place.path)
            return Listing(place.parent, _named([name]), {})
        root, pattern = place, list[str]()
        while not root.is_folder and re.search(r"[*?\[]", root.path):
            pattern.insert(0, posixpath.basename(root.path))
            root = root.parent
        if not root.is_folder:
            raise DataError(f"There is no file or folder {redact(location)}.")
        found = set(_matches(root, "", pattern))
        found -= {path for path in found if without and without.holds(root / path)}
        images = sorted(path for path in found if path.lower().endswith(SUFFIXES))
        others = Counter(posixpath.splitext(_printable(p))[1].lower() for p in found - {*images})
        if not images:
            only = f" It has only {listing(sorted(others))} files." if others else ""
            raise DataError(f"{redact(location)} has no {FORMATS} file.{only}")
        return Listing(root, _named(images), dict(sorted(others.items())))


def stem(path: str) -> str:
    return next((path[: -len(end)] for end in SUFFIXES if path.lower().endswith(end)), path)


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _matches(folder: Place, prefix: str, pattern: list[str]) -> Iterator[str]:
    """The files that match, and all files in the folders that do.

    No wildcard matches a hidden name, nor the results of an earlier run.
    """
    first, *rest = pattern or ["*"]
    if first == "**" and rest:
        yield from _matches(folder, prefix, rest)
    entries = folder.entries()
    results = RESULTS if entries.keys() >= {LABELS, OVERLAYS, AREAS} else ()
    for name, is_folder in entries.items():
        hidden = name.startswith(".") or name in results
        if name != first and (hidden or not fnmatchcase(name, first)):
            continue
        if not is_folder:
            yield from [] if rest else [prefix + name]
        elif not (folder / name).holds(folder):  # a link to a parent would never end
            yield from _matches(
                folder / name, f"{prefix}{name}/", pattern if first == "**" else rest
            )


def _named(paths: list[str]) -> list[Source]:
    """A result keeps its input's folder and stem. Where a stem is shared, it keeps the suffix too.

    Names are compared without their case, as many file systems do.
    """
    stems = Counter(stem(_printable(path)).casefold() for path in paths)
    sources, taken = [], set()
    for path in paths:
        name = _printable(path)
        wanted = stem(name) if stems[stem(name).casefold()] == 1 else name
        choices = (wanted if n == 1 else f"{wanted}~{n}" for n in count(1))
        output = next(choice for choice in choices if choice.casefold() not in taken)
        taken.add(output.casefold())
        sources.append(Source(path, output))
    return sources
