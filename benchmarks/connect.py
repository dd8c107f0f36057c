"""A fit under Spark Connect against the same fit without."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.cluster import MAIN, THROUGH_SPARK, filtered, fit, outcome, read, start
from benchmarks.data import Blobs
from benchmarks.harness import Bench


def application(memory: int, mode: str = "local") -> ProcessPoolExecutor:
    """A process with a Spark of its own, since one process can't hold two."""
    return ProcessPoolExecutor(1, get_context("spawn"), start, (memory, mode))


def fit_in(process: ProcessPoolExecutor, table: Blobs, folder: Path, **params: Any) -> str:
    return process.submit(_fit, table, folder, **params).result()


def _fit(table: Blobs, folder: Path, through_spark: bool = False, **params: Any) -> str:
    df = read(table, folder)
    return outcome(fit(filtered(df) if through_spark else df, table.k, **params))


def run(bench: Bench) -> None:
    with application(6, "connect") as remote, application(6) as classic:
        sizes = (bench.rows(MAIN.rows), 1.3), (100_000, None)
        for (rows, must), through_spark in product(sizes, (False, True)):
            table = replace(MAIN, rows=rows)
            one = partial(fit_in, table=table, folder=bench.folder, through_spark=through_spark)
            fits = [partial(one, each) for each in (remote, classic)]
            for warm_up in fits * 2:
                warm_up()
            label = THROUGH_SPARK if through_spark else str(table)
            ours, base = bench.race(*fits)
            bench.within(label, ours, base, must, ours.result)
