"""The output folder. Results are staged in a hidden folder inside it, then published together."""

import json
import os
import posixpath
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spark_fcm import __version__
from spark_fcm.cli.console import log
from spark_fcm.cli.output import moves, swap
from spark_fcm.cli.output.storage import Storage
from spark_fcm.core.errors import SettingsError

MODEL, MEMBERSHIPS = "model", "memberships"
SUMMARY, DRIFT, REPORT = "summary.json", "drift.json", "report.html"
_WORK = ".spark-fcm-"


@dataclass
class Appending:
    """What becomes of the memberships that are there. Paths are relative to the output folder."""

    kept: dict[str, str] = field(default_factory=dict)  # each folder, with its new place
    replaced: list[str] = field(default_factory=list)


class Folder:
    def __init__(self, storage: Storage):
        self.storage = storage
        self.work = _WORK + uuid.uuid4().hex[:12]
        self.earlier = self._earlier_output()
        self.claimed: Collection[str] = ()

    def _earlier_output(self) -> dict[str, Any]:
        """What the last run here said that it wrote. Nothing else is ours to replace."""
        if self.storage.names().get(SUMMARY) is False:
            with suppress(ValueError, KeyError, TypeError):
                output = json.loads(self.storage.read(SUMMARY))["output"]
                if output["written_by"].startswith("spark-fcm "):
                    return output
        return {"entries": []}

    def claim(self, names: Collection[str], replaceable: Collection[str]) -> None:
        """Say which entries this run will write or retire, before any work is spent on them."""
        present = self.storage.names()
        for name in (name for name in names if name in present):
            if foreign := self._foreign(name):
                raise SettingsError(
                    f"{self.storage.uri(foreign)} was not written by a spark-fcm job, so it will "
                    "not be replaced. Move it, or choose another --output."
                )
            if name not in replaceable:
                raise SettingsError(
                    f"{self.storage.uri(name)} already exists. "
                    "Add --overwrite to replace it, or choose another --output."
                )
        self.claimed = names
        self.storage.write(f"{self.work}/new/.staging", b"")

    def _foreign(self, name: str) -> str | None:
        if name not in self.earlier["entries"]:
            return name
        if name != MODEL and "files" in self.earlier:  # images keep names of their own
            present = {f"{name}/{file}" for file in self.storage.files(name)}
            foreign = present.difference(self.earlier["files"])
            return min((path for path in foreign if "/." not in path), default=None)
        ours = {MEMBERSHIPS: ("part-", "_", "."), MODEL: ("part-", "_", ".")}.get(name, "")
        for file in self.storage.files(name):
            if not posixpath.basename(file).startswith(ours):
                return f"{name}/{file}"
        return None

    def staged(self, name: str) -> str:
        """The path, relative to the output folder, at which to write an entry."""
        return f"{self.work}/new/{name}"

    def staged_uri(self, name: str) -> str:
        return self.storage.uri(self.staged(name))

    def write_text(self, name: str, text: str) -> None:
        self.storage.write(self.staged(name), text.encode())

    def write_json(self, name: str, value: Any) -> None:
        self.write_text(
            name, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
        )

    def publish(self, summary: dict[str, Any], appending: Appending | None = None) -> list[str]:
        """Put what is staged, and the summary, in place of what was claimed. Returns the names."""
        staged = self.storage.names(f"{self.work}/new")
        if ".staging" not in staged:
            raise RuntimeError(f"Another job took over {self.storage.root} while this one ran.")
        written = sorted({SUMMARY, *(name for name in staged if not name.startswith("."))})
        left = [name for name in self.earlier["entries"] if name not in self.claimed]
        output = summary.get("output", {})
        entries = sorted({*written, *left, *output.get("entries", ())})
        record = {"written_by": f"spark-fcm {__version__}", **output, "entries": entries}
        self.write_json(SUMMARY, summary | {"output": record})

        retired = [name for name in self.claimed if name in self.storage.names()]
        local = self.storage.local
        if local and swap.is_possible(Path(local, self.work)):
            kept = appending.kept if appending else {}
            swap.swap(Path(local, self.work), sorted({*retired, *written}), kept)
        else:
            self._publish_by_moves(retired, written, appending)
        return written

    def _publish_by_moves(
        self, retired: list[str], written: list[str], appending: Appending | None
    ) -> None:
        out = []
        if appending and appending.kept.get(MEMBERSHIPS):
            retired.remove(MEMBERSHIPS)
            out.append((MEMBERSHIPS, self.staged(appending.kept[MEMBERSHIPS])))
        elif appending and appending.kept:
            retired.remove(MEMBERSHIPS)
            marks = [name for name, folder in self.storage.names(MEMBERSHIPS).items() if not folder]
            retired += appending.replaced + [f"{MEMBERSHIPS}/{name}" for name in marks]
        # The model is away for the shortest time, and a summary stands only beside a whole output.
        rank = {SUMMARY: -1, MODEL: 1}
        out += [(path, f"{self.work}/old/{path}") for path in retired]
        out.sort(key=lambda move: rank.get(move[0], 0))
        into = [(self.staged(name), name) for name in written]
        into.sort(key=lambda move: -rank.get(move[1], 0))
        moves.replace(self.storage, self.work, out, into)


@contextmanager
def open_folder(storage: Storage) -> Iterator[Folder]:
    """Mend what a killed run left. On leaving, whatever was not published is discarded."""
    with ExitStack() as stack:
        if storage.local:
            stack.enter_context(_held(Path(storage.local)))
        for name in storage.names():
            if name.startswith(_WORK):
                _close(storage, name)
        folder = Folder(storage)
        try:
            yield folder
        finally:
            _close(storage, folder.work)


def _close(storage: Storage, work: str) -> None:
    if storage.local:
        swap.settle(Path(storage.local, work))
    moves.finish(storage, work)
    storage.remove(work)


@contextmanager
def _held(root: Path) -> Iterator[None]:
    """Make a local folder, and let one job at a time use it. A job that fails leaves none."""
    if root.exists() and not root.is_dir():
        raise SettingsError(f"--output must be a folder, but {root} is a file.")
    is_new = not root.exists()
    root.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with suppress(ImportError, OSError):  # Windows and some network file systems have no locks
            import fcntl

            descriptor = os.open(root, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                log.info("Waiting for another job that writes to %s", root)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if not (root.exists() and os.path.samestat(os.fstat(descriptor), root.stat())):
                    stack.enter_context(_held(root))  # that job failed, and took its folder away
        try:
            yield
        finally:
            if is_new and not any(root.iterdir()):
                root.rmdir()
