"""A Spark on this machine's cores, and the fits that the suites share."""

import atexit
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import pyspark
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

from benchmarks.data import Blobs
from spark_fcm import FuzzyCMeans

MAIN = Blobs(4_000_000, 16, 10)
THROUGH_SPARK = "  read through Spark"


def start(memory: int = 8, mode: str = "local") -> SparkSession:
    """With `memory` GB of heap. `mode` is "local", "connect", or "cluster" for real executors."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    # A virtual machine is slow to hand out memory, which would hit whoever ran first.
    touched = "-Xms{0}m -XX:+AlwaysPreTouch".format
    cores, heap = os.cpu_count() or 1, 1024 * memory
    conf: dict[str, Any] = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.remote" if mode == "connect" else "spark.master": "local[*]",
    }
    if mode == "cluster":
        os.environ.update(_own_home())
        conf["spark.master"] = f"local-cluster[1,{cores},{heap}]"
        conf["spark.executor.memory"] = f"{heap}m"
        conf["spark.executor.extraJavaOptions"], heap = touched(heap), 1024
    conf |= {"spark.driver.memory": f"{heap}m", "spark.driver.extraJavaOptions": touched(heap)}
    spark = SparkSession.builder.config(map=conf).getOrCreate()
    if mode == "cluster":  # or its worker keeps starting executors while the JVM ends
        atexit.register(spark.stop)
    return spark


def _own_home() -> dict[str, str]:
    """The workers of local-cluster write below SPARK_HOME."""
    home, installed = Path(".benchmark", "spark").resolve(), Path(pyspark.__file__).parent
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir(parents=True)
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(installed / name)
    [scala] = installed.glob("jars/scala-library-*")
    return {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": scala.name.split("-")[2][:4]}


def read(table: Blobs, folder: Path, as_vector: bool = False) -> DataFrame:
    """The table from Parquet: as columns, or stored as one Vector column."""
    spark, path = SparkSession.active(), table.parquet(folder)
    if as_vector and not Path(f"{path}-vector", "_SUCCESS").exists():
        assembled(spark.read.parquet(path)).write.parquet(f"{path}-vector", mode="overwrite")
    return spark.read.parquet(f"{path}-vector" if as_vector else path)


def filtered(df: DataFrame) -> DataFrame:
    """The same rows, which a fit must now take from Spark, as it does those of any other source."""
    return df.where(df[0].isNotNull())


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
