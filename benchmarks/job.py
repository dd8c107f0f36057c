"""The whole command, from starting Python to its exit."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial

from benchmarks.cluster import MAIN
from benchmarks.harness import Bench

_IRIS = "examples/iris.csv"
_COUNT = f"""
from pyspark.sql import SparkSession
builder = SparkSession.builder.master("local[*]").config("spark.ui.enabled", "false")
builder.getOrCreate().read.csv("{_IRIS}", header=True).count()
"""


def python(*arguments: str) -> None:
    environment = {**os.environ, "SPARK_LOCAL_IP": "127.0.0.1"}
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)


def job(*arguments: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "spark_fcm", "fit", *arguments, "--output", f"{folder}/out")


def run(bench: Bench) -> None:
    ours, base = bench.race(partial(job, _IRIS, "--k=3"), partial(python, "-c", _COUNT))
    bench.within("the job on Iris against starting Spark and counting it", ours, base, 1.5)
    table = replace(MAIN, rows=bench.rows(MAIN.rows))
    large = partial(job, table.parquet(bench.folder), f"--k={table.k}")
    whole, bare = bench.race(large, partial(large, "--no-report"))
    bench.within(f"the job with its report against without, {table}", whole, bare, 1.2)
