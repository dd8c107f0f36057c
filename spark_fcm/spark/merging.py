"""Partial sums from the partitions, merged in a tree.

They travel as results, never through accumulators, so that a retried task counts once. On the way
they are rows of one binary column: the pickled sums in chunks, each after its task and its number.
"""

import math
import pickle
import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_fcm.core.sums import Sums, add, total
from spark_fcm.spark.shipping import is_connect

CHUNK = "chunk"
MERGE_BYTES = 2**26  # what one node of the tree, the driver included, should have to hold
_CHUNK_BYTES = 2**22  # Spark Connect limits the size of a row
_HEADER = struct.Struct(">II")
_UNKNOWN_TASKS = 256

Batches = Iterable[pa.RecordBatch]


def task_id() -> int:
    context = TaskContext.get()
    return context.partitionId() if context else 0


def chunks(sums: Sums) -> list[bytes]:
    data = pickle.dumps(sums, protocol=5)
    starts = enumerate(range(0, len(data), _CHUNK_BYTES))
    return [_HEADER.pack(task_id(), n) + data[start : start + _CHUNK_BYTES] for n, start in starts]


def _assemble(ordered: Iterable[bytes]) -> Iterator[Sums]:
    for _, pieces in groupby(ordered, key=lambda chunk: chunk[:4]):
        yield pickle.loads(b"".join(memoryview(piece)[_HEADER.size :] for piece in pieces))


def map_partitions(frame: DataFrame, summand: Callable[[Batches], Sums]) -> DataFrame:
    """The partial sums of each partition."""

    def work(batches: Batches) -> Iterator[pa.RecordBatch]:
        yield pa.RecordBatch.from_arrays([pa.array(chunks(summand(batches)))], [CHUNK])

    return frame.mapInArrow(work, f"{CHUNK} binary")


def collect(partials: DataFrame) -> Sums:
    """Merge on the driver, in the order of the tasks."""
    return total(_assemble(sorted(row[0] for row in partials.collect())))


def merge(partials: DataFrame, tasks: int | None, size: int) -> Sums:
    """Merge the partials of `tasks` partitions, each of about `size` bytes."""
    fan_in = min(max(MERGE_BYTES // size, 2), 64)
    if not is_connect(partials.sparkSession):
        rdd = partials.rdd.mapPartitions(lambda rows: _assemble(row[0] for row in rows))
        depth = math.ceil(math.log(max(rdd.getNumPartitions(), 2), fan_in))
        return rdd.treeAggregate({}, add, add, depth)
    # Spark Connect has no RDDs, so the levels of the tree are shuffles of a DataFrame.
    tasks = tasks or _UNKNOWN_TASKS
    sender = F.substring(CHUNK, 1, 4)
    while tasks > fan_in:
        tasks = math.ceil(tasks / fan_in)
        level = partials.repartition(tasks, sender)
        level = level.sortWithinPartitions(F.substring(CHUNK, 1, _HEADER.size))
        partials = map_partitions(level, _merge_level)
    return collect(partials)


def _merge_level(batches: Batches) -> Sums:
    return total(_assemble(chunk.as_py() for batch in batches for chunk in batch.column(0)))
