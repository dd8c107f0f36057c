"""Fitting, scoring and the search for k on Spark, beside other ways to do each."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark import RDD
from pyspark.ml.clustering import GaussianMixture
from pyspark.ml.pipeline import Transformer
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.cluster import MAIN, THROUGH_SPARK, assembled, filtered, fit, outcome, read, start
from benchmarks.harness import Bench, timed
from spark_fcm import FuzzyCMeans, select_k
from spark_fcm.core.rows import Array


def run(bench: Bench) -> None:
    start()
    table = replace(MAIN, rows=bench.rows(MAIN.rows))
    df, vectors = (read(table, bench.folder, as_vector) for as_vector in (False, True))
    fits = [partial(fit, each, table.k) for each in (df, filtered(df))]
    search = partial(select_k, FuzzyCMeans(featuresCols=df.columns), df, range(3, 13))
    for warm_up in (*fits, partial(scan, df)):
        warm_up()

    ours, through_spark, floor, searched = bench.race(*fits, partial(scan, df), search)
    bench.within(f"fit against one scan into Python, {table}", ours, floor, 3, outcome(ours.result))
    bench.within(THROUGH_SPARK, through_spark, floor, 3)
    bench.within("select_k over 3..12", searched, ours, 4, f"k={searched.result.best_k}")

    # It would take up to 100 iterations by default, so the true ratio is higher.
    mixture = timed(partial(GaussianMixture(k=table.k, seed=0, maxIter=6).fit, vectors))
    bench.faster("fit against GaussianMixture.fit, cut at 6 iterations", ours, mixture, 10)
    bench.faster(THROUGH_SPARK, through_spark, mixture, 10)
    for label, frame in (("columns", df), ("a Vector", vectors)):
        model = fit(frame, table.k)
        for kept in (False, True):
            scored, peer = bench.race(
                partial(score, model, frame, kept),
                partial(score, mixture.result, assembled(frame), kept),
            )
            what = f"as {label}, {'kept' if kept else 'dropped'}"
            bench.faster(f"transform against GaussianMixtureModel's, {what}", scored, peer, 1.2)

    blocks = df.rdd.mapPartitions(_arrays).cache()
    blocks.count()
    summary = ours.result.summary
    textbook = timed(partial(textbook_fcm, blocks, table.k, summary.m, summary.trainingCost))
    bench.faster("fit against a textbook FCM on a cached RDD", ours, textbook, 10, textbook.result)
    bench.faster(THROUGH_SPARK, through_spark, textbook, 10)


def scan(df: DataFrame) -> None:
    def drain(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch([pa.array([sum(map(len, batches))])], ["rows"])

    df.select(F.array(*df.columns)).mapInArrow(drain, "rows long").collect()


def score(model: Transformer, df: DataFrame, keep_input: bool) -> None:
    scored = model.transform(df).drop(*([] if keep_input else df.columns))
    scored.write.format("noop").mode("overwrite").save()


def _arrays(rows: Iterable[tuple[float, ...]]) -> list[Array]:
    x = np.array([tuple(row) for row in rows])
    return np.array_split(x, len(x) // 50_000 + 1) if len(x) else []


def textbook_fcm(blocks: RDD, k: int, m: float, goal: float) -> str:
    """From random rows, until J is within 1e-6 of the goal or has stopped falling."""

    def sums(centers: Array, x: Array) -> tuple[Array, Array, float]:
        d = (x**2).sum(axis=1)[:, None] - 2 * x @ centers.T + (centers**2).sum(axis=1)
        u = np.maximum(d, 1e-12) ** (-1 / (m - 1))
        pull = (u / u.sum(axis=1, keepdims=True)) ** m
        return pull.T @ x, pull.sum(axis=0), (pull * d).sum()

    centers, costs = blocks.first()[:k], [np.inf]
    while True:
        parts = blocks.map(partial(sums, centers)).collect()
        s, w, cost = (sum(values) for values in zip(*parts, strict=True))
        if cost <= goal * (1 + 1e-6) or costs[-1] - cost < 1e-7 * cost:
            return f"textbook: {len(costs)} passes, J={cost:.7g}"
        centers = s / w[:, None]
        costs.append(cost)
