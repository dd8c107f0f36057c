import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from spark_fcm.cli.main import main

ROOT = Path(__file__).parents[2]


class Run(NamedTuple):
    code: int
    out: str
    err: str

    def succeeds(self):
        assert self.code == 0, self.err
        return self

    def fails(self, code, *words):
        """With that exit code, and one message that has these words and no stack trace."""
        said = [line for line in self.err.splitlines() if " INFO " not in line]
        assert self.code == code, self.err
        assert len(said) == 1, self.err
        assert said[0].startswith("spark-fcm: error: ")
        assert "Exception" not in said[0]
        for word in words:
            assert word in said[0]
        return self


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs spark-fcm in this process, in a folder that holds iris.csv.

    The shared JVM has another working folder, so `@name` stands for a path in this one.
    """
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/iris.csv", tmp_path)

    def run(line, *more):
        words = [f"{tmp_path}/{word[1:]}" if word[0] == "@" else word for word in line.split()]
        return Run(main([*words, *map(str, more)]), *capsys.readouterr())

    return run


@pytest.fixture
def job(spark, command):
    return command


@pytest.fixture(scope="session")
def iris_output(spark, tmp_path_factory):
    """The results of one fit of Iris. Read it or copy it, but do not change it."""
    folder = tmp_path_factory.mktemp("iris") / "out"
    assert main(["fit", f"{ROOT}/examples/iris.csv", "--k", "3", "--output", str(folder)]) == 0
    return folder


@pytest.fixture
def fitted(iris_output, tmp_path, capsys):
    """A copy of `iris_output` at @out. Gives its summary."""
    capsys.readouterr()
    shutil.copytree(iris_output, tmp_path / "out")
    return json.loads((iris_output / "summary.json").read_text())
