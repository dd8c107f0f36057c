"""Ten times the rows, mini-batches, and very many partitions."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.cluster import MAIN, THROUGH_SPARK, filtered, fit, outcome, read, start
from benchmarks.connect import application, fit_in
from benchmarks.data import Blobs
from benchmarks.harness import Bench, timed
from benchmarks.peers import scan


def run(bench: Bench) -> None:
    small = replace(MAIN, rows=bench.rows(MAIN.rows))
    large = replace(MAIN, rows=10 * small.rows, files=200)
    for table in (small, large):
        table.parquet(bench.folder)
    # 40 M rows take 5 GB. On a cluster they go into Spark's own cache, which must then spill.
    for mode in ("local", "cluster"):
        growth(bench, small, large, mode)
    spark = start(12)
    fit(read(small, bench.folder), small.k, miniBatchFraction=0.25)
    for table, most in ((large, 0.5), (replace(large, in_order=True), 1.0)):
        mini_batch(bench, table, most)

    spark.conf.set("spark.sql.files.openCostInBytes", 2**27)  # one partition for each file
    df = read(replace(MAIN, rows=bench.rows(1_000_000), files=bench.rows(2000)), bench.folder)
    fits = (partial(fit, each, MAIN.k) for each in (df, filtered(df)))
    ours, through_spark, floor = bench.race(*fits, partial(scan, df))
    bench.within(f"{df.rdd.getNumPartitions():,} partitions against one scan", ours, floor, 2)
    bench.within(THROUGH_SPARK, through_spark, floor, 2)


def growth(bench: Bench, small: Blobs, large: Blobs, mode: str) -> None:
    with application(2, mode) as process:
        fit_in(process, small, bench.folder)
        [few] = bench.race(partial(fit_in, process, small, bench.folder))
        classic = partial(fit_in, process, small, bench.folder, solver="classic", tol=0)
        one, six = (timed(partial(classic, maxIter=passes)).seconds for passes in (1, 6))
        before, _ = process.submit(peak_megabytes).result()
        fit_in(process, large, bench.folder)  # so that both inputs have been read before
        many = timed(partial(fit_in, process, large, bench.folder))
        driver, worker = process.submit(peak_megabytes).result()
    place = "Spark's cache, spilling" if mode == "cluster" else "local files"
    bench.within(f"{large} against a tenth, in {place}", many, few, 11, many.result)
    bench.figure("  one pass over the tenth", (six - one) / 5, " s")
    bench.figure("  largest Python worker", worker, " MB", most=1000)
    note = f"{driver:.0f} MB against {before:.0f} MB"
    bench.figure(
        "  Python driver against the smaller fit", driver / before, "×", most=1.5, note=note
    )


def mini_batch(bench: Bench, table: Blobs, most: float) -> None:
    df = read(table, bench.folder)
    sampled = partial(fit, df, table.k, miniBatchFraction=0.05)
    mini, full = bench.race(sampled, partial(fit, df, table.k))
    note = f"read {mini.result.fitted_.summary.share_read:.0%}; {outcome(mini.result)}"
    bench.faster(f"mini-batch against the full fit, {table}", mini, full, 4, note)
    excess = mini.result.assess(df).cost / full.result.summary.trainingCost - 1
    bench.figure("  its true J above the full fit's", 100 * excess, "%", most=most)


def peak_megabytes() -> tuple[float, float]:
    """The peak memory of this process, and of its largest Python worker. Linux only."""

    def peak(pid: str) -> float:
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000

    def descendants(pid: str) -> list[str]:
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for task in tasks for child in task.read_text().split()]
        return children + [each for child in children for each in descendants(child)]

    own = str(os.getpid())
    workers = [p for p in descendants(own) if "python" in Path(f"/proc/{p}/comm").read_text()]
    return peak(own), max(map(peak, workers))
