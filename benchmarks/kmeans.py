"""A whole fit from Parquet against MLlib's KMeans.fit, both with default settings."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import product

from pyspark.ml.clustering import KMeans, KMeansModel
from pyspark.sql import DataFrame

from benchmarks.cluster import MAIN, THROUGH_SPARK, assembled, filtered, fit, outcome, read, start
from benchmarks.data import Blobs
from benchmarks.harness import Bench

# Each shape, with how many times as fast we must be.
SHAPES = (
    (MAIN, 6),
    (Blobs(20_000_000, 3, 5), 2),
    (Blobs(300_000, 384, 20), 2),
    (Blobs(1_000_000, 32, 100), 2),
)


def k_means(df: DataFrame, k: int) -> KMeansModel:
    return KMeans(k=k, seed=0).fit(assembled(df))


def run(bench: Bench) -> None:
    start()
    compare_all(bench, SHAPES)
    for rows in (100_000, 1000):
        compare(bench, replace(MAIN, rows=rows, files=1), False, None)


def compare_all(bench: Bench, shapes: Iterable[tuple[Blobs, float]]) -> None:
    for as_vector in (False, True):  # warms the JVM and the Python workers
        df = read(replace(MAIN, rows=bench.rows(600_000)), bench.folder, as_vector)
        fit(df, MAIN.k), fit(filtered(df), MAIN.k), k_means(df, MAIN.k)
    for (shape, must), layout in product(shapes, ("overlapping", "separated")):
        for as_vector in (False, True):
            table = replace(shape, rows=bench.rows(shape.rows), layout=layout)
            compare(bench, table, as_vector, must)


def compare(bench: Bench, table: Blobs, as_vector: bool, must: float | None) -> None:
    df = read(table, bench.folder, as_vector)
    fits = (partial(fit, each, table.k) for each in (df, filtered(df)))
    plain, through_spark, peer = bench.race(*fits, partial(k_means, df, table.k))
    note = f"{outcome(plain.result)}; KMeans: {peer.result.summary.numIter} iterations"
    bench.faster(f"{table}, as {'a Vector' if as_vector else 'columns'}", plain, peer, must, note)
    bench.faster(THROUGH_SPARK, through_spark, peer, must)
