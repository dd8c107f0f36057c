"""Where the passes get their rows: a private cache or, where none may be kept, the input again."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from spark_fcm.core.dataset import Summand
from spark_fcm.core.rows import Rows
from spark_fcm.core.screening import screen
from spark_fcm.core.sums import Sums, add
from spark_fcm.core.survey import CANDIDATE_RATE, Plan, Surveyor
from spark_fcm.spark import merging
from spark_fcm.spark.cache import Cached, cache, pinned
from spark_fcm.spark.columns import Blocks, Columns
from spark_fcm.spark.feeds import Feed
from spark_fcm.spark.merging import result_size
from spark_fcm.spark.parquet import Declined
from spark_fcm.spark.spool import Spooled, spool

log = logging.getLogger(__name__)
_SURVEY_BYTES = 2**23  # a guess, for where they can't be measured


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


def read(feed: Feed, columns: Columns, plan: Plan, keep: ExitStack) -> Spooled | Cached | None:
    """Read the input into a cache that `keep` releases, or give None if none may be kept."""
    attempt = keep.enter_context(ExitStack())
    try:
        return spool(feed, plan, attempt) or cache(feed, bool(columns.weight), plan, attempt)
    except Declined:  # after any other failure, the jobs must be cancelled first
        attempt.close()
        raise


def read_uncached(df: DataFrame, columns: Columns, plan: Plan, keep: ExitStack) -> Rereading:
    log.info("Caching is refused here, so each pass reads the input again")
    feed = Feed.through_spark(df, columns)
    feed = replace(feed, frame=pinned(feed.frame, keep))
    found = merging.merge(feed.partials(partial(_survey, plan)), None, _SURVEY_BYTES)
    return Rereading(feed, found.pop("partitions", 1), plan, found)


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
