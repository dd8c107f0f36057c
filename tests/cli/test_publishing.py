"""Publishing, stopped after every line as a kill would stop it."""

import os
import shutil
import sys
import threading
from pathlib import Path

import pytest
from pyarrow import fs

from spark_fcm.cli.output import swap
from spark_fcm.cli.output.folder import Appending, open_folder
from spark_fcm.cli.output.storage import ArrowStorage, local_storage
from spark_fcm.core.errors import SettingsError

NAMES = ("model", "memberships", "summary.json", "drift.json")
OLD = {
    "model/metadata/part-00000": "old",
    "memberships/day=1/part-a": "old",
    "memberships/day=2/part-b": "old",
    "memberships/_SUCCESS": "",
    "drift.json": "old",
}
NEW = {
    "model/metadata/part-00000": "new",
    "memberships/day=2/part-c": "new",
    "memberships/day=3/part-d": "new",
    "memberships/_SUCCESS": "",
}
FOREIGN = {"notes.txt": "mine", "charts/a.png": "mine"}


def object_store(path):
    """No links and no renaming of folders: files move one at a time."""
    return ArrowStorage(str(path), fs.SubTreeFileSystem("/", fs.LocalFileSystem()), str(path)[1:])


def disk(path):
    return local_storage(str(path))


def publish(storage, files, appending=None, replaceable=NAMES):
    with open_folder(storage) as folder:
        folder.claim(NAMES, replaceable)
        for name, text in files.items():
            folder.write_text(name, text)
        folder.publish({}, appending)


def visible(root):
    """What a reader finds, following links."""
    found = {}
    for folder, folders, files in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(folder, name) for name in files):
            if path.exists() and path.name not in ("summary.json", ".staging"):
                found[str(path.relative_to(root))] = path.read_text()
    return found


def moments(root, action):
    """A copy of the folder in every state that it passes through."""
    copies, seen = [], set()

    def state():
        paths = [Path(at, name) for at, folders, files in os.walk(root) for name in folders + files]
        return frozenset((path, os.lstat(path).st_ino) for path in paths)

    def trace(frame, event, _):
        if Path(frame.f_code.co_filename).stem not in ("swap", "moves", "storage"):
            return None
        if frame.f_code.co_name in ("_at", "names", "uri", "exists", "files", "<dictcomp>"):
            return None
        if (now := state()) not in seen:
            seen.add(now)
            copies.append(shutil.copytree(root, f"{root}-{len(copies)}", symlinks=True))
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(before)
    return list(map(Path, copies))


def filled(tmp_path, storage_at):
    root = tmp_path / "out"
    for name, text in FOREIGN.items():
        disk(root).write(name, text.encode())
    publish(storage_at(root), OLD)
    return root


APPEND = Appending({"memberships/day=1": "memberships/day=1"}, ["memberships/day=2"])
CASES = [(None, NEW), (APPEND, NEW | {"memberships/day=1/part-a": "old"})]


@pytest.mark.parametrize(("appending", "after"), CASES, ids=["overwrite", "append"])
def test_a_local_reader_always_finds_the_old_or_the_new(tmp_path, appending, after):
    root = filled(tmp_path, disk)
    copies = moments(root, lambda: publish(disk(root), NEW, appending))

    found = [visible(copy) for copy in copies]
    changed = found.index(after | FOREIGN)
    assert changed > 5
    assert found == [OLD | FOREIGN] * changed + [after | FOREIGN] * (len(found) - changed)
    for copy, before in zip(copies, found, strict=True):
        with open_folder(disk(copy)):
            pass
        assert visible(copy) == before
        assert not [p for p in copy.iterdir() if p.is_symlink() or p.name.startswith(".")]


@pytest.mark.parametrize(("appending", "after"), CASES, ids=["overwrite", "append"])
def test_an_object_store_always_holds_a_whole_generation(tmp_path, appending, after):
    root = filled(tmp_path, object_store)
    copies = moments(root, lambda: publish(object_store(root), NEW, appending))

    outcomes = []
    for copy in copies:
        shown = visible(copy)
        if not appending:
            aside = [visible(generation) for generation in copy.glob(".spark-fcm-*/*/")]
            assert shown in (OLD | FOREIGN, NEW | FOREIGN) or OLD in aside or NEW in aside
            assert not {"old", "new"} <= set(shown.values())
        with open_folder(object_store(copy)):
            pass
        outcomes.append(visible(copy) == after | FOREIGN)
        assert outcomes[-1] or visible(copy) == OLD | FOREIGN
    assert outcomes == sorted(outcomes)
    assert set(outcomes) == {False, True}


def test_a_disk_without_the_exchange_is_published_by_moves(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("not supported")

    monkeypatch.setattr(swap, "exchange", refuse)
    root = filled(tmp_path, disk)
    publish(disk(root), NEW)
    assert visible(root) == NEW | FOREIGN


@pytest.mark.parametrize("storage_at", [disk, object_store])
def test_plain_memberships_become_the_first_batch(tmp_path, storage_at):
    publish(storage_at(tmp_path), {"memberships/part-a": "old"})
    adopting = Appending({"memberships": "memberships/batch=a"})
    publish(storage_at(tmp_path), {"memberships/batch=b/part-b": "new"}, adopting)
    assert visible(tmp_path) == {
        "memberships/batch=a/part-a": "old",
        "memberships/batch=b/part-b": "new",
    }


def test_nothing_is_replaced_unasked(tmp_path):
    root = filled(tmp_path, disk)
    with pytest.raises(SettingsError, match="Add --overwrite"):
        publish(disk(root), NEW, replaceable=())
    assert visible(root) == OLD | FOREIGN


@pytest.mark.parametrize("mine", ["memberships/day=1/notes.txt", "model/notes.txt"])
def test_a_users_file_inside_our_folders_is_not_deleted(tmp_path, mine):
    root = filled(tmp_path, disk)
    (root / mine).write_text("mine")
    with pytest.raises(SettingsError, match=f"{mine} was not written by"):
        publish(disk(root), NEW)
    assert visible(root) == OLD | FOREIGN | {mine: "mine"}


@pytest.mark.parametrize("mine", ["summary.json", "model/part-00000", "drift.json"])
def test_a_users_file_with_one_of_our_names_is_not_deleted(tmp_path, mine):
    disk(tmp_path).write(mine, b"[1]")
    with pytest.raises(SettingsError, match="was not written by"):
        publish(disk(tmp_path), NEW)
    assert (tmp_path / mine).read_text() == "[1]"


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(ZeroDivisionError), open_folder(disk(tmp_path / "out")) as folder:
        folder.claim(NAMES, ())
        raise ZeroDivisionError
    assert not (tmp_path / "out").exists()


def test_a_second_job_waits_for_the_first(tmp_path):
    second = threading.Thread(target=publish, args=(disk(tmp_path), NEW))
    with open_folder(disk(tmp_path)) as folder:
        folder.claim(NAMES, ())
        second.start()
        second.join(0.1)
        assert second.is_alive()
        folder.publish({})
    second.join()
    assert visible(tmp_path) == NEW


def test_a_job_whose_staging_was_cleared_publishes_nothing(tmp_path):
    with open_folder(object_store(tmp_path)) as folder:
        folder.claim(NAMES, ())
        publish(object_store(tmp_path), NEW)
        folder.write_text("memberships/part-z", "the rest")
        with pytest.raises(RuntimeError, match="Another job"):
            folder.publish({})
    assert visible(tmp_path) == NEW
