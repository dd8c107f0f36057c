"""Where the passes get their rows: a private cache or, where none may be kept, the input again."""

import logging
import math
import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_fcm.core.dataset import Summand
from spark_fcm.core.rows import Rows
from spark_fcm.core.screening import screen
from spark_fcm.core.sums import Sums
from spark_fcm.core.survey import Plan, Surveyor
from spark_fcm.spark import merging
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.files import files_of
from spark_fcm.spark.merging import CHUNK, Batches
from spark_fcm.spark.packing import CANDIDATE_RATE, Packer, data_columns, unpack
from spark_fcm.spark.scan import result_size, scan
from spark_fcm.spark.shipping import is_connect

log = logging.getLogger(__name__)
_TASK_WORK = 2e7  # in cells handled; starting a task costs about half as much
_TASK_BYTES = 2**29
_SURVEY_BYTES = 2**23  # a guess, for where they can't be measured


@dataclass(frozen=True)
class Packed:
    """Packed rows in `partitions` partitions, and what the survey `found` while packing them."""

    frame: DataFrame
    partitions: int
    found: Sums

    def reduce(self, summand: Summand, width: int, size: int | None = None) -> Sums:
        partials = merging.map_partitions(self.frame, partial(_on_packed, summand, width))
        return merging.merge(partials, self.partitions, size or result_size(summand))

    def __add__(self, other: "Packed") -> "Packed":
        return Packed(self.frame.union(other.frame), self.partitions + other.partitions, {})

    def split(self, wanted: int | None, rows: int, width: int, k: int, keep: ExitStack) -> "Packed":
        """In `wanted` tasks or, by default, in as few as keep the cores busy."""
        if wanted and wanted > self.partitions:
            spread = self.frame.repartition(wanted)
            return replace(self, frame=_kept(spread, keep) or spread, partitions=wanted)
        tasks = wanted or math.ceil(rows * (width + k * (2 + width / 16)) / _TASK_WORK)
        spark = self.frame.sparkSession
        if not wanted and not is_connect(spark):
            cores = spark.sparkContext.defaultParallelism
            tasks = min(tasks, cores * math.ceil(8 * rows * width / _TASK_BYTES / cores))
        tasks = min(tasks, self.partitions)
        return replace(self, frame=self.frame.coalesce(tasks), partitions=tasks)


@dataclass(frozen=True)
class Rereading:
    """The input itself, read again for each pass."""

    frame: DataFrame
    columns: Columns
    plan: Plan
    found: Sums

    def reduce(self, summand: Summand, width: int, size: int | None = None) -> Sums:
        return scan(self.frame, self.columns, partial(_on_screened, summand, self.plan), size)

    def __add__(self, other: "Rereading") -> "Rereading":
        return replace(self, frame=self.frame.union(other.frame), found={})

    def split(
        self, wanted: int | None, rows: int, width: int, k: int, keep: ExitStack
    ) -> "Rereading":
        return self


def read(df: DataFrame, columns: Columns, plan: Plan, keep: ExitStack) -> Packed | Rereading:
    """Read the input once. `keep` releases what is cached."""
    packed = _kept(Packer(columns, plan, uuid.uuid4().hex).frame(df), keep)
    if packed is None:
        log.info("Caching is refused here, so each pass reads the input again")
        return Rereading(
            df, columns, plan, scan(df, columns, partial(_survey, plan), _SURVEY_BYTES)
        )
    # This job fills the cache with the input's own parallelism. Only later ones may coalesce.
    surveys = packed.where(F.col(CHUNK).isNotNull()).select(CHUNK)
    sizes = surveys.select(F.substring(CHUNK, 1, 4), F.length(CHUNK)).collect()
    partitions = max(len({bytes(task) for task, _ in sizes}), 1)
    size = sum(length for _, length in sizes)
    if size <= merging.MERGE_BYTES:
        found = merging.collect(surveys if partitions <= 64 else surveys.coalesce(64))
    else:
        found = merging.merge(surveys, partitions, size // partitions)
    return Packed(packed.select(*data_columns(columns)), partitions, found)


def _kept(frame: DataFrame, keep: ExitStack) -> DataFrame | None:
    """The frame, cached or else spilled to PySpark's temporary folder, if there is one."""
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


def _on_packed(summand: Summand, width: int, batches: Batches) -> Sums:
    return summand(unpack(batches, width))


def _on_screened(summand: Summand, plan: Plan, blocks: Iterable[tuple[list[str], Rows]]) -> Sums:
    def usable() -> Iterator[Rows]:
        for features, block in blocks:
            rows = screen(block, features, plan.handle_invalid, plan.weight_name)[0]
            if rows.x.size:
                yield rows

    return summand(usable())


def _survey(plan: Plan, blocks: Iterable[tuple[list[str], Rows]]) -> Sums:
    surveyor = Surveyor(plan, CANDIDATE_RATE)
    for features, block in blocks:
        surveyor.admit(block, features)
    return surveyor.result()
