"""Mini-batches of whole partitions. Those that are not drawn are not read."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_fcm.core.minibatch import draw_batches
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.names import column
from spark_fcm.spark.plans import FILE, knows_its_file
from spark_fcm.spark.shipping import is_connect

log = logging.getLogger(__name__)
_SCHEME = "^[^:/]+:/+"  # inputFiles and _metadata differ in the number of slashes

Units = tuple[int, Callable[[list[int]], DataFrame]]
"""How many pieces an input has, and the frame of some of them."""


def batches(
    df: DataFrame, columns: Columns, fraction: float, seed: int
) -> Iterator[tuple[DataFrame, float]]:
    """Frames that together make up the input, each with the share that is read by then."""
    units = _units(df, columns, fraction) if fraction < 1 else None
    if units is None or units[0] < 2:
        if fraction < 1:
            log.warning("The input has no partitions to draw from, so all of it is read")
        yield df, 1.0
        return
    count, take = units
    read = 0
    for batch in draw_batches(count, fraction, seed):
        read += len(batch)
        yield take(batch), read / count


def _units(df: DataFrame, columns: Columns, fraction: float) -> Units | None:
    files = _files(df)
    # Files come first: their names keep the input's order, which Spark's partitions lose.
    if is_connect(df.sparkSession) or (files and files[0] * fraction >= 1):
        return files
    partitions = _partitions(df.select(*map(column, columns.stored)))
    return max(filter(None, [files, partitions]), key=lambda units: units[0])


def _files(df: DataFrame) -> Units | None:
    paths = sorted(re.sub(_SCHEME, "", path) for path in df.inputFiles())
    if not paths or not knows_its_file(df):
        return None
    # A row that an outer join adds has no file, and goes with the first.
    path = F.coalesce(F.regexp_replace(FILE, _SCHEME, ""), F.lit(paths[0]))
    return len(paths), lambda drawn: df.where(path.isin([paths[index] for index in drawn]))


def _partitions(df: DataFrame) -> Units:
    """PySpark has no call that leaves partitions out of a DataFrame, but the JVM has."""
    spark: Any = df.sparkSession
    jvm, frame = spark._jvm, df._jdf
    rdd = frame.queryExecution().toRdd()

    def take(drawn: list[int]) -> DataFrame:
        is_drawn = jvm.PythonUtils.toSeq(drawn).toSet()
        pruned = jvm.org.apache.spark.rdd.PartitionPruningRDD.create(rdd, is_drawn)
        taken = spark._jsparkSession.internalCreateDataFrame(pruned, frame.schema(), False)
        return DataFrame(taken, spark)

    return rdd.getNumPartitions(), take
