"""Where the passes get their rows: a private cache or, where none may be kept, the input again."""

import logging
import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_fcm.core.dataset import Summand
from spark_fcm.core.rows import Rows
from spark_fcm.core.screening import screen
from spark_fcm.core.sums import Sums, add
from spark_fcm.core.survey import CANDIDATE_RATE, Plan, Surveyor
from spark_fcm.spark import merging, tasks
from spark_fcm.spark.columns import Blocks, Columns
from spark_fcm.spark.feeds import Feed, accepted
from spark_fcm.spark.files import files_of
from spark_fcm.spark.merging import CHUNK, Batches, result_size
from spark_fcm.spark.packing import Packer, data_columns, unpack
from spark_fcm.spark.shipping import is_connect
from spark_fcm.spark.spool import Spooled, spool

log = logging.getLogger(__name__)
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
        count = wanted or tasks.worthwhile(self.frame.sparkSession, rows, width, k)
        count = min(count, self.partitions)
        return replace(self, frame=self.frame.coalesce(count), partitions=count)


@dataclass(frozen=True)
class Rereading:
    """The input's features, read again for each pass."""

    feed: Feed
    partitions: int
    plan: Plan
    found: Sums

    def reduce(self, summand: Summand, width: int, size: int | None = None) -> Sums:
        partials = self.feed.partials(partial(_on_screened, summand, self.plan))
        return merging.merge(partials, self.partitions, size or result_size(summand))

    def __add__(self, other: "Rereading") -> "Rereading":
        both = self.feed.frame.union(other.feed.frame)
        return self._over(both, self.partitions + other.partitions)

    def split(
        self, wanted: int | None, rows: int, width: int, k: int, keep: ExitStack
    ) -> "Rereading":
        if not wanted or wanted >= self.partitions:  # more tasks would cost a shuffle in each pass
            return self
        return self._over(self.feed.frame.coalesce(wanted), wanted)

    def _over(self, frame: DataFrame, partitions: int) -> "Rereading":
        return Rereading(replace(self.feed, frame=frame), partitions, self.plan, {})


@dataclass(frozen=True)
class Both:
    """Mini-batches that lie in two kinds of place, because a disk filled up between them."""

    first: Any
    second: Any

    def reduce(self, *arguments: Any) -> Sums:
        return add(self.first.reduce(*arguments), self.second.reduce(*arguments))

    def split(self, *arguments: Any) -> "Both":
        return Both(self.first.split(*arguments), self.second.split(*arguments))


def joined(source: Any, fresh: Any) -> Any:
    if source is None:
        return fresh
    return source + fresh if type(source) is type(fresh) else Both(source, fresh)


def read(feed: Feed, columns: Columns, plan: Plan, keep: ExitStack) -> Spooled | Packed | None:
    """Read the input into a cache that `keep` releases, or give None if none may be kept."""
    with ExitStack() as attempt:  # what a declined feed has cached goes at once
        source = spool(feed, plan, attempt) or _pack(feed, data_columns(columns), plan, attempt)
        keep.enter_context(attempt.pop_all())
        return source


def _pack(feed: Feed, names: list[str], plan: Plan, keep: ExitStack) -> Packed | None:
    packed = _kept(Packer(feed.decode, names, plan, uuid.uuid4().hex).frame(feed.frame), keep)
    if packed is None:
        return None
    # This job fills the cache with the input's own parallelism. Only later ones may coalesce.
    found, partitions = merging.gather(packed.where(F.col(CHUNK).isNotNull()).select(CHUNK))
    return Packed(packed.select(*names), max(partitions, 1), accepted(found))


def read_uncached(df: DataFrame, columns: Columns, plan: Plan, keep: ExitStack) -> Rereading:
    log.info("Caching is refused here, so each pass reads the input again")
    feed = Feed.through_spark(df, columns)
    feed = replace(feed, frame=_pinned(feed.frame, keep))
    found = merging.merge(feed.partials(partial(_survey, plan)), None, _SURVEY_BYTES)
    return Rereading(feed, found.pop("partitions", 1), plan, found)


def _pinned(frame: DataFrame, keep: ExitStack) -> DataFrame:
    """The frame, analysed once.

    Spark Connect sends and analyses the whole plan for each query: it uploads local rows again,
    lists the files again, and gives `rand()` a new seed, so that no cache matches.
    """
    spark, name = frame.sparkSession, f"spark_fcm_{uuid.uuid4().hex}"
    if not is_connect(spark):
        return frame
    frame.createTempView(name)
    keep.callback(spark.catalog.dropTempView, name)
    return spark.table(name)


def _kept(frame: DataFrame, keep: ExitStack) -> DataFrame | None:
    """The frame, cached or else spilled to PySpark's temporary folder, if there is one."""
    frame = _pinned(frame, keep)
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


def _on_screened(summand: Summand, plan: Plan, blocks: Blocks) -> Sums:
    def usable() -> Iterator[Rows]:
        for features, block in blocks:
            rows = screen(block, features, plan.handle_invalid, plan.weight_name)[0]
            if rows.x.size:
                yield rows

    return summand(usable())


def _survey(plan: Plan, blocks: Blocks) -> Sums:
    surveyor = Surveyor(plan, CANDIDATE_RATE)
    for features, block in blocks:
        surveyor.admit(block, features)
    return {**surveyor.result(), "partitions": 1}
