import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from spark_fcm.cli.main import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    def succeeds(self):
        assert self.code == 0, self.err
        return self

    @staticmethod
    def areas(folder="out"):
        with open(f"{folder}/areas.csv", encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    @staticmethod
    def summary(folder="out"):
        return json.loads(Path(folder, "summary.json").read_text())

    @staticmethod
    def labels(name, folder="out"):
        return np.array(Image.open(f"{folder}/labels/{name}"))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `spark-fcm segment` with these words, in an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def run(words):
        code = main(["segment", *words.split()])
        return Run(code, *capsys.readouterr())

    return run
