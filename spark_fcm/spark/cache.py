"""Packed rows in Spark's cache: as an RDD of byte arrays where it can be, or as a DataFrame."""

import logging
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_fcm.core.dataset import BLOCK_CELLS, Summand
from spark_fcm.core.sums import Sums
from spark_fcm.core.survey import Plan
from spark_fcm.spark import merging, tasks
from spark_fcm.spark.feeds import Feed, accepted
from spark_fcm.spark.files import files_of
from spark_fcm.spark.merging import CHUNK, Batches, result_size
from spark_fcm.spark.packing import CELLS, Packer, bytes_of, unpack
from spark_fcm.spark.plans import is_observed
from spark_fcm.spark.shipping import is_connect

log = logging.getLogger(__name__)
# Spark copies a DataFrame's values several times, and short ones stay in the processor's cache.
# An RDD's go to Python as they are, and need only be small beside a region of the JVM's heap.
_FRAME_VALUE_BYTES, _RDD_VALUE_BYTES = 2**10, 2**16
_SURVEY_MARK = np.float64(np.inf).tobytes()  # no usable row starts with it


@dataclass(frozen=True)
class Cached:
    """`values` in `partitions` partitions, and what the survey `found` while packing them."""

    spark: SparkSession
    values: Any
    is_rdd: bool
    weighted: bool
    partitions: int
    found: Sums

    def reduce(self, summand: Summand, width: int, size: int | None = None) -> Sums:
        work = partial(_on_buffers, summand, width, self.weighted)
        size = size or result_size(summand)
        if self.is_rdd:
            return merging.tree(self.values.mapPartitions(partial(_on_values, work)), size)
        partials = merging.map_partitions(self.values, partial(_on_batches, work))
        return merging.merge(partials, self.partitions, size)

    def __add__(self, other: Self) -> Self:
        values, partitions = self.values.union(other.values), self.partitions + other.partitions
        return replace(self, values=values, partitions=partitions, found={})

    def split(self, wanted: int | None, rows: int, width: int, k: int, keep: ExitStack) -> Self:
        """In `wanted` tasks or, by default, in as few as keep the cores busy."""
        if wanted and wanted > self.partitions:
            spread = self.values.repartition(wanted)
            kept = (_kept_rdd if self.is_rdd else _kept_frame)(spread, keep)
            return replace(self, values=kept or spread, partitions=wanted)
        count = wanted or tasks.worthwhile(self.spark, rows, width, k, self.partitions)
        return replace(self, values=self.values.coalesce(count), partitions=count)


def cache(feed: Feed, weighted: bool, plan: Plan, keep: ExitStack) -> Cached | None:
    """Read the input into a cache that lasts as long as `keep`, or None if that is refused."""
    spark = feed.frame.sparkSession
    # An RDD's rows are no part of a query, so the caller's Observation would count none.
    is_rdd = not (is_connect(spark) or is_observed(feed.frame))
    size = _RDD_VALUE_BYTES if is_rdd else _FRAME_VALUE_BYTES
    packed = Packer(feed.decode, plan, size, uuid.uuid4().hex).frame(feed.frame)
    if is_rdd:
        values, chunks = _as_rdd(packed, keep)
    elif kept := _kept_frame(packed, keep):
        values, chunks = kept.select(CELLS), kept.where(F.col(CHUNK).isNotNull()).select(CHUNK)
    else:
        return None
    # This job fills the cache with the input's own parallelism. Only later ones may coalesce.
    found, partitions = merging.gather(chunks)
    return Cached(spark, values, is_rdd, weighted, max(partitions, 1), accepted(found))


def _as_rdd(packed: Any, keep: ExitStack) -> tuple[Any, DataFrame]:
    """The cached values, and the survey's chunks among them. `DataFrame.rdd` would pickle each."""
    from pyspark import RDD
    from pyspark.serializers import NoOpSerializer

    spark, mark = packed.sparkSession, f"X'{_SURVEY_MARK.hex()}'"
    as_bytes = spark._jvm.org.apache.spark.sql.Encoders.BINARY()
    marked = packed.selectExpr(f"coalesce({CELLS}, concat({mark}, {CHUNK}))")
    arrays = getattr(marked._jdf, "as")(as_bytes).javaRDD()
    values = _kept_rdd(RDD(arrays, spark.sparkContext, NoOpSerializer()), keep)
    frame = DataFrame(spark._jsparkSession.createDataset(arrays.rdd(), as_bytes).toDF(), spark)
    chunks = frame.where(f"substring(value, 1, 8) = {mark}")
    chunks = chunks.selectExpr(f"substring(value, 9) AS {CHUNK}").persist()  # to scan the rest once
    keep.callback(chunks.unpersist)
    return values, chunks


def _kept_rdd(values: Any, keep: ExitStack) -> Any:
    from pyspark import StorageLevel

    keep.callback(values.persist(StorageLevel.MEMORY_AND_DISK_DESER).unpersist)
    return values


def _kept_frame(frame: DataFrame, keep: ExitStack) -> DataFrame | None:
    """The frame, cached or else spilled to PySpark's temporary folder, if there is one."""
    frame = pinned(frame, keep)
    try:
        cached = frame.persist()
    except Exception as refusal:  # each platform refuses with an error of its own
        log.debug("persist was refused: %s", refusal)
    else:
        keep.callback(cached.unpersist)
        return cached
    if not (folder := os.environ.get("SPARKML_TEMP_DFS_PATH")):
        return None
    spark, path = frame.sparkSession, f"{folder.rstrip('/')}/spark_fcm-{uuid.uuid4().hex}"
    keep.callback(files_of(spark).remove, path)
    frame.write.option("compression", "none").parquet(path)
    return spark.read.schema(frame.schema).parquet(path)


def pinned(frame: DataFrame, keep: ExitStack) -> DataFrame:
    """The frame, analysed once.

    Spark Connect sends and analyses the whole plan for each query: it uploads local rows again,
    lists the files again, and gives `rand()` a new seed, so that no cache matches.
    """
    spark, name = frame.sparkSession, f"spark_fcm_{uuid.uuid4().hex}"
    frame.createTempView(name)
    keep.callback(spark.catalog.dropTempView, name)
    return spark.table(name)


def _on_buffers(summand: Summand, width: int, weighted: bool, buffers: Iterable[Any]) -> Sums:
    return summand(unpack(buffer, width, weighted) for buffer in buffers if len(buffer))


def _on_batches(work: Callable[[Iterable[Any]], Sums], batches: Batches) -> Sums:
    return work(bytes_of(batch.column(0)) for batch in batches)


def _on_values(work: Callable[[Iterable[Any]], Sums], values: Iterable[bytes]) -> Iterator[Sums]:
    tasks.settle_in()
    cells = (value for value in values if not value.startswith(_SURVEY_MARK))
    per_block = 8 * BLOCK_CELLS // _RDD_VALUE_BYTES
    yield work(iter(lambda: b"".join(islice(cells, per_block)), b""))
