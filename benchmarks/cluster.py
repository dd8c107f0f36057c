"""A Spark on this machine's cores, and the fits that the suites share."""

import os
import sys
from pathlib import Path
from typing import Any

from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

from benchmarks.data import Blobs
from spark_fcm import FuzzyCMeans

MAIN = Blobs(4_000_000, 16, 10)


def start(memory: str = "8g", connect: bool = False) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.config(
        map={
            "spark.driver.memory": memory,
            # A virtual machine is slow to hand out memory, which would hit whoever ran first.
            "spark.driver.extraJavaOptions": f"-Xms{memory} -XX:+AlwaysPreTouch",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.log.level": "ERROR",
        }
    )
    return (builder.remote if connect else builder.master)("local[*]").getOrCreate()


def read(table: Blobs, folder: Path, as_vector: bool = False) -> DataFrame:
    """The table from Parquet: as columns, or stored as one Vector column."""
    spark, path = SparkSession.active(), table.parquet(folder)
    if as_vector and not Path(f"{path}-vector", "_SUCCESS").exists():
        assembled(spark.read.parquet(path)).write.parquet(f"{path}-vector", mode="overwrite")
    return spark.read.parquet(f"{path}-vector" if as_vector else path)


def assembled(df: DataFrame) -> DataFrame:
    """As MLlib needs it."""
    if df.columns == ["features"]:
        return df
    assembler = VectorAssembler(inputCols=df.columns, outputCol="features")
    return assembler.transform(df).select("features")


def fit(df: DataFrame, k: int, **params: Any) -> Any:
    return FuzzyCMeans(k=k, featuresCols=df.columns, **params).fit(df)


def outcome(model: Any) -> str:
    summary = model.fitted_.summary
    return f"m={summary.m:g}, {summary.num_passes} passes, J={summary.training_cost:.7g}"
