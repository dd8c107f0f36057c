"""Generated tables: Gaussian clusters of unit spread, in memory or as Parquet files."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from spark_fcm.core.rows import Array

# The median distance from a centre to its nearest neighbour, in the clusters' standard deviations.
_APART = {"separated": 12.0, "overlapping": 3.5}


@dataclass(frozen=True)
class Blobs:
    rows: int
    width: int
    k: int
    layout: str = "overlapping"
    files: int = 8
    in_order: bool = False  # sorted by cluster

    def __str__(self) -> str:
        rows = f"{self.rows / 1e6:g} M" if self.rows >= 1e6 else f"{self.rows:,}"
        return f"{rows} × {self.width}, k={self.k}, {self.layout}" + ", sorted" * self.in_order

    @property
    def columns(self) -> list[str]:
        return [f"x{index}" for index in range(self.width)]

    def centers(self) -> Array:
        centers = np.random.default_rng([self.width, self.k]).normal(size=(self.k, self.width))
        gaps = np.linalg.norm(centers[:, None] - centers, axis=2) + np.diag([np.inf] * self.k)
        # Noise in many dimensions hides a gap that would be clear in a few.
        apart = _APART[self.layout] * max(self.width / 16, 1) ** 0.25
        return centers * apart / np.median(gaps.min(axis=1))

    def part(self, index: int) -> Array:
        start, end = (self.rows * at // self.files for at in (index, index + 1))
        rng = np.random.default_rng([self.rows, index])
        in_turn = np.arange(start, end) * self.k // self.rows
        labels = in_turn if self.in_order else rng.integers(self.k, size=end - start)
        return self.centers()[labels] + rng.standard_normal((end - start, self.width))

    def array(self) -> Array:
        return np.concatenate([self.part(index) for index in range(self.files)])

    def parquet(self, folder: Path) -> str:
        """The path of this table under `folder`, written on first use."""
        path = folder / "-".join(map(str, vars(self).values()))
        if not (path / "_SUCCESS").exists():
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            for index in range(self.files):
                table = pa.table(list(np.ascontiguousarray(self.part(index).T)), self.columns)
                pq.write_table(table, path / f"part-{index:05}.parquet", use_dictionary=False)
            (path / "_SUCCESS").touch()
        return str(path)
