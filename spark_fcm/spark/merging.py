"""Partial sums from the partitions, merged in a tree.

They travel as results, never through accumulators, so that a retried task counts once. On the way
they are rows of one binary column: the pickled sums in chunks, each after a header.
"""

import math
import os
import pickle
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType, StructType

from spark_fcm.core.sums import Sums, add, total
from spark_fcm.spark.shipping import is_connect
from spark_fcm.spark.tasks import settle_in

if TYPE_CHECKING:
    from pyspark import RDD

CHUNK = "chunk"
MERGE_BYTES = 2**26  # what one node of the tree, the driver included, should have to hold
_CHUNK_BYTES = 2**22  # Spark Connect limits the size of a row
# The task, a random mark and the chunk's number. The mark parts the sums of lost cache blocks that
# one coalesced task has computed again.
_HEADER = struct.Struct(">I8sI")
_SENDER = 12
_SCHEMA = StructType().add(CHUNK, BinaryType())  # as text, Spark Connect would parse it remotely
_FAN_IN = 64
_MANY_TASKS = 4096  # assumed where their number is unknown

T = TypeVar("T")
Batches = Iterable[pa.RecordBatch]


def result_size(summand: object) -> int:
    """A guess at the bytes of a summand's sums, which are shaped like the state that it holds."""
    return 4 * len(pickle.dumps(summand))


def task_id() -> int:
    context = TaskContext.get()
    return context.partitionId() if context else 0


def chunks(sums: Sums) -> list[bytes]:
    data, sender = pickle.dumps(sums, protocol=5), (task_id(), os.urandom(8))
    starts = enumerate(range(0, len(data), _CHUNK_BYTES))
    return [_HEADER.pack(*sender, n) + data[start : start + _CHUNK_BYTES] for n, start in starts]


def _assemble(ordered: Iterable[bytes]) -> Iterator[Sums]:
    for _, pieces in groupby(ordered, key=lambda chunk: chunk[:_SENDER]):
        yield pickle.loads(b"".join(memoryview(piece)[_HEADER.size :] for piece in pieces))


def map_partitions(frame: DataFrame, summand: Callable[[Batches], Sums]) -> DataFrame:
    """The partial sums of each partition."""

    def work(batches: Batches) -> Iterator[pa.RecordBatch]:
        settle_in()
        yield pa.RecordBatch.from_arrays([pa.array(chunks(summand(batches)))], [CHUNK])

    return frame.mapInArrow(work, _SCHEMA)


def collect(partials: DataFrame) -> Sums:
    """Merge on the driver, in the order of the tasks."""
    return total(_assemble(sorted(row[0] for row in partials.collect())))


def in_tasks(spark: SparkSession, work: Callable[[T], Sums], shares: list[T], size: int) -> Sums:
    """The total of `work` on each share, in a task of its own."""
    count = len(shares)

    def on_share(index: int) -> Sums:
        settle_in()
        return work(shares[index])

    if is_connect(spark):
        frame = spark.range(count, numPartitions=count)
        return merge(map_partitions(frame, partial(_on_ids, on_share)), count, size)
    return tree(spark.sparkContext.parallelize(range(count), count).map(on_share), size)


def _on_ids(work: Callable[[int], Sums], batches: Batches) -> Sums:
    return total(work(index) for batch in batches for index in batch.column(0).to_pylist())


def tree(partials: "RDD[Sums]", size: int) -> Sums:
    depth = math.log(max(partials.getNumPartitions(), 2), min(_held(size), _FAN_IN))
    return partials.treeAggregate({}, add, add, math.ceil(depth))


def _held(size: int) -> int:
    return max(MERGE_BYTES // size, 2)


def merge(partials: DataFrame, tasks: int | None, size: int) -> Sums:
    """Merge the partials of `tasks` partitions, each of about `size` bytes."""
    if not is_connect(partials.sparkSession):
        rdd = partials.rdd.mapPartitions(lambda rows: _assemble(row[0] for row in rows))
        return tree(rdd, size)
    # Spark Connect has no RDDs, so the levels of the tree are shuffles of a DataFrame. Their tasks
    # merge a stream, and only the driver holds all that it is sent.
    held = _held(size)
    if tasks is None and held < _MANY_TASKS:
        partials = _level(partials, min(held, 4))
    while tasks and tasks > held:
        tasks = math.ceil(tasks / _FAN_IN)
        partials = _level(partials, tasks)
    return collect(partials)


def gather(partials: DataFrame) -> tuple[Sums, int]:
    """Merge cached partials of unknown number and size. Also gives their number.

    The first job measures them. It brings as many along as the driver may hold, usually all.
    """
    place = f"conv(hex(substring({CHUNK}, {_SENDER + 1}, 4)), 16, 10)"
    load = f"length({CHUNK}) * (spark_partition_id() + 1L)"
    along = f"if({place} IN ('0', '1') AND {load} <= {MERGE_BYTES // 2}, {CHUNK}, NULL) AS along"
    found = partials.selectExpr(f"{place} = '0' AS first", f"length({CHUNK})", along).collect()
    count, size = sum(row.first for row in found), sum(row[1] for row in found)
    if all(row.along is not None for row in found):
        return total(_assemble(sorted(row.along for row in found))), count
    tasks = min(count, math.ceil(size / MERGE_BYTES))  # a level of the tree that needs no shuffle
    return merge(partials.coalesce(tasks), tasks, size // tasks), count


def _level(partials: DataFrame, tasks: int) -> DataFrame:
    gathered = partials.repartition(tasks, F.substring(CHUNK, 1, 4))
    ordered = gathered.sortWithinPartitions(F.substring(CHUNK, 1, _HEADER.size))
    return map_partitions(ordered, _merge_level)


def _merge_level(batches: Batches) -> Sums:
    return total(_assemble(chunk.as_py() for batch in batches for chunk in batch.column(0)))
