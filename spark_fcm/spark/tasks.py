"""What a task costs beyond its work, and how many a pass should have."""

import gc
import math
from functools import cache

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from spark_fcm.spark.shipping import is_connect

_TASK_WORK = 2e7  # in cells handled; starting a task costs about half as much
_TASK_BYTES = 2**29


def worthwhile(spark: SparkSession, rows: int, width: int, k: int, most: int = 2**31) -> int:
    """As few tasks as keep the cores busy in a pass."""
    count = min(math.ceil(rows * (width + k * (2 + width / 16)) / _TASK_WORK), most)
    if count <= 2:
        return count
    slots = cores(spark)
    return min(count, slots * math.ceil(8 * rows * width / _TASK_BYTES / slots))


def cores(spark: SparkSession) -> int:
    if not is_connect(spark):
        return spark.sparkContext.defaultParallelism
    # Spark Connect does not tell, but splits a range into a partition for each.
    last = spark.range(2**16).where(F.col("id") == 2**16 - 1).select(F.spark_partition_id())
    return last.collect()[0][0] + 1


@cache
def settle_in() -> None:
    """Spare this worker's modules the full garbage collection that follows each of its tasks."""
    gc.freeze()
