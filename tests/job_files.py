"""Reading what a job wrote, without Spark."""

import json
from pathlib import Path

import pyarrow.parquet as pq


def summary(folder="out"):
    return json.loads(Path(folder, "summary.json").read_text())


def drift(folder="out"):
    return json.loads(Path(folder, "drift.json").read_text())


def memberships(folder="out"):
    return pq.read_table(Path(folder, "memberships")).to_pandas()


def contents(folder="out"):
    """Every file below a folder, with its bytes."""
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
