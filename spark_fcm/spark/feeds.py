"""How the input reaches the workers: straight from its files where it can, or through Spark."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from pyspark.sql import DataFrame

from spark_fcm.core.sums import Sums
from spark_fcm.spark import merging, parquet, plans
from spark_fcm.spark.columns import Blocks, Columns
from spark_fcm.spark.merging import Batches
from spark_fcm.spark.parquet import Declined
from spark_fcm.spark.scratch import shared_folder

log = logging.getLogger(__name__)
DECLINED = {"declined": 1}  # a task's result, since an error would be logged and retried

T = TypeVar("T")
Decoder = Callable[[Batches], Blocks]
NamedSummand = Callable[[Blocks], Sums]


@dataclass(frozen=True)
class Feed:
    """A frame, and the function that makes blocks of a partition's batches."""

    frame: DataFrame
    decode: Decoder

    @staticmethod
    def through_spark(df: DataFrame, columns: Columns) -> "Feed":
        return Feed(columns.select(df), partial(_blocks, columns))

    def partials(self, summand: NamedSummand) -> DataFrame:
        """The sums of each partition. Their total must go through `accepted`."""
        return merging.map_partitions(self.frame, partial(_sum_up, self.decode, summand))


def accepted(sums: Sums) -> Sums:
    if DECLINED.keys() <= sums.keys():
        raise Declined
    return sums


def fed(work: Callable[[Feed], T], df: DataFrame, columns: Columns, is_plain: bool) -> T:
    """`work` on the fastest feed that gives all rows. `is_plain` is `plans.is_plain_parquet`."""
    if is_plain and parquet.CHECKS_PAGES and (feed := _from_files(df, columns)):
        try:
            return work(feed)
        except Declined:
            log.debug("PyArrow declined a file, so Spark reads the input")
    return work(Feed.through_spark(df, columns))


def _from_files(df: DataFrame, columns: Columns) -> Feed | None:
    types = parquet.cell_types(df.schema, columns.stored)
    if types is None or not plans.knows_its_file(df) or (marks := parquet.marks(df)) is None:
        return None
    if shared_folder(df.sparkSession):  # all cores are here, and no work of the caller's is slowed
        marks = marks.coalesce(2 * (os.cpu_count() or 1))
    return Feed(marks, parquet.Reader(columns, types))


def _blocks(columns: Columns, batches: Batches) -> Blocks:
    return (block for batch in batches for block in columns.blocks(batch.columns))


def _sum_up(decode: Decoder, summand: NamedSummand, batches: Batches) -> Sums:
    try:
        return summand(decode(batches))
    except Declined:
        return DECLINED
