"""A saved model survives any failure of the next save, and damage is named."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from platforms.tables import X, fitted_stage

from spark_fcm import ModelError, SettingsError, load_predictor
from spark_fcm.core import saved, storage
from spark_fcm.core.codec import encode
from spark_fcm.core.storage import LocalFiles


@pytest.fixture(scope="module")
def old():
    return fitted_stage(X[:300])


@pytest.fixture(scope="module")
def new():
    return fitted_stage(X[:300] + 5)


def save(model, path, files=None):
    model.write().overwrite().save_through(files or LocalFiles(), str(path))


def data_file(path):
    [file] = path.glob("data/*/part-*")
    return file


class FailingStore(LocalFiles):
    """An object store, with no rename, that is lost in the middle of one change."""

    def __init__(self, changes, kept):
        self.changes, self.kept = changes, kept

    def write(self, folder, lines):
        super().write(folder, lines)
        self._fail_now_or_later(storage.local_path(folder) / storage.PART)

    def remove(self, folder):
        self._fail_now_or_later(storage.local_path(folder) / storage.PART)
        super().remove(folder)

    def _fail_now_or_later(self, file):
        self.changes -= 1
        if self.changes < 0:
            os.truncate(file, int(file.stat().st_size * self.kept))
            raise ConnectionError


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_saves_that_fail_one_after_another_leave_a_whole_model(old, new, tmp_path, kept):
    survivors = []
    for changes in range(3):
        path = tmp_path / str(changes)
        save(old, path)
        for _ in range(3):
            with pytest.raises(ConnectionError):
                save(new, path, FailingStore(changes, kept))
            survivors.append(load_predictor(path).id)
        save(old, path)
        assert load_predictor(path).id == old.id
        assert data_file(path)
    assert survivors == [old.id] * 3 + [new.id] * 6


# Saves again and again in forks, each of which dies one line of the storage code later.
KILLER = """
import os, shutil, sys
from itertools import count
from spark_fcm.core import saved, storage

def save_and_die(lines, path):
    def trace(frame, event, argument):
        nonlocal lines
        lines -= 1
        if lines < 0:
            os._exit(9)
        return trace

    watched = (saved.__file__, storage.__file__, shutil.__file__)
    sys.settrace(lambda frame, *_: trace if frame.f_code.co_filename in watched else None)
    saved.save(storage.LocalFiles(), path, *document, True)
    os._exit(0)

document = saved.load(storage.LocalFiles(), "new")
for lines in count():
    if os.path.exists("old"):
        shutil.copytree("old", f"killed/{lines:03}")
    if os.fork() == 0:
        save_and_die(lines, f"killed/{lines:03}")
    if os.wait()[1] == 0:
        break
"""


def killed_saves(new, folder):
    save(new, folder / "new")
    subprocess.run([sys.executable, "-c", KILLER], cwd=folder, check=True)
    return sorted((folder / "killed").iterdir())


def test_a_save_killed_at_any_line_leaves_the_old_or_the_new_model(old, new, tmp_path):
    save(old, tmp_path / "old")
    survivors = [load_predictor(path).id for path in killed_saves(new, tmp_path)]
    turn = survivors.index(new.id)
    assert turn > 10
    assert survivors == [old.id] * turn + [new.id] * (len(survivors) - turn)


def test_a_first_save_killed_at_any_line_does_not_block_the_next(old, new, tmp_path):
    paths = killed_saves(new, tmp_path)
    assert len(paths) > 10
    for path in paths:
        save(old, path)
        assert load_predictor(path).id == old.id


def test_a_load_during_a_save_gets_a_whole_model(old, new, tmp_path):
    class Overtaken(LocalFiles):
        def __init__(self, after):
            self.reads, self.after = count(), after

        def read(self, folder):
            if next(self.reads) == self.after:
                save(new, tmp_path)
            return super().read(folder)

    for saves in (1, 2):  # the old model in either slot
        for after in range(3):
            shutil.rmtree(tmp_path)
            for _ in range(saves):
                save(old, tmp_path)
            assert saved.load(Overtaken(after), str(tmp_path))[0]["uid"] in (old.uid, new.uid)


def test_a_model_of_many_pieces_loads_in_any_order(old, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "_PIECE", 50)
    save(old, tmp_path)
    lines = data_file(tmp_path).read_text().splitlines(keepends=True)
    assert len(lines) > 10
    data_file(tmp_path).write_text("".join(reversed(lines)))
    np.testing.assert_array_equal(load_predictor(tmp_path).centers, old.clusterCenters())


def test_a_number_that_is_not_finite_does_not_stop_a_save(old, tmp_path):
    odd = replace(old.fitted_, typical=np.inf)
    saved.save(LocalFiles(), str(tmp_path), {"class": "spark_fcm.X"}, encode(odd), False)
    assert load_predictor(tmp_path).fitted_.typical == np.inf


DAMAGE = {
    "emptied": lambda file: os.truncate(file, 0),
    "cut in the header": lambda file: os.truncate(file, 20),
    "cut in the middle": lambda file: os.truncate(file, file.stat().st_size // 2),
    "one digit changed": lambda file: file.write_text(file.read_text().replace("2.0", "2.1", 1)),
    "noise": lambda file: file.write_bytes(bytes(range(256))),
    "deleted": lambda file: shutil.rmtree(file.parent.parent),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_named_and_can_be_replaced(old, new, tmp_path, damage):
    save(old, tmp_path)
    save(old, tmp_path)
    DAMAGE[damage](data_file(tmp_path))
    with pytest.raises(ModelError, match="truncated or damaged"):
        load_predictor(tmp_path)
    save(new, tmp_path)
    assert load_predictor(tmp_path).id == new.id


@pytest.mark.parametrize("file", ["data/*/part-*", "metadata/part-*"])
def test_a_newer_format_is_neither_read_nor_replaced(old, new, tmp_path, file):
    save(old, tmp_path)
    [file] = tmp_path.glob(file)
    file.write_text(newer := file.read_text().replace('"format": 1', '"format": 2'))
    for attempt in (lambda: load_predictor(tmp_path), lambda: save(new, tmp_path)):
        with pytest.raises(ModelError, match="format 2, from a newer spark_fcm"):
            attempt()
    assert file.read_text() == newer


@pytest.mark.parametrize("change", [{"$type": "hologram"}, {"hologram": 1}])
def test_a_part_or_field_from_a_newer_release_is_named(old, tmp_path, change):
    content = encode(old.fitted_)
    content["variant"] |= change
    saved.save(LocalFiles(), str(tmp_path), {"class": "spark_fcm.X"}, content, False)
    with pytest.raises(ModelError, match="'hologram', that needs a newer spark_fcm"):
        load_predictor(tmp_path)


@pytest.mark.parametrize("name", ["notes.txt", "data/a/part-00000.csv", "metadata/part-00000"])
def test_overwrite_leaves_other_peoples_files_alone(old, tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match="not saved by spark_fcm"):
        save(old, tmp_path)
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == ["mine"]


def test_a_plain_save_does_not_replace_a_model(old, new, tmp_path):
    save(old, tmp_path)
    with pytest.raises(FileExistsError, match="overwrite"):
        new.write().save_through(LocalFiles(), str(tmp_path))
    assert load_predictor(tmp_path).id == old.id


def test_the_metadata_is_one_line_with_the_class(old, tmp_path):
    save(old, tmp_path)
    [line] = (tmp_path / "metadata" / storage.PART).read_text().splitlines()
    assert json.loads(line)["class"] == "spark_fcm.FuzzyCMeansModel"


def test_places_without_a_model(tmp_path):
    with pytest.raises(ModelError, match="no saved spark_fcm model"):
        load_predictor(tmp_path / "nowhere")
    with pytest.raises(SettingsError, match=r"nofs://\*\*\*@bucket/m.* is not a local path"):
        load_predictor("nofs://user:hunter2@bucket/m")


def test_a_saved_model_holds_no_secret(old, tmp_path):
    uris = {"checkpointDir": "nofs://me:hunter2@b/c", "warmStart": "nofs://b/m?sig=hunter2"}
    save(old.copy().setParams(**uris), tmp_path)
    text = "".join(file.read_text() for file in tmp_path.rglob("part-*"))
    assert "nofs://***@b/c" in text
    assert "hunter2" not in text
