"""How the input reaches the workers: straight from its files where it can, or through Spark."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame

from spark_fcm.core.sums import Sums
from spark_fcm.spark import merging, parquet, plans
from spark_fcm.spark.columns import Blocks, Columns
from spark_fcm.spark.merging import Batches
from spark_fcm.spark.parquet import Declined
from spark_fcm.spark.tasks import in_rounds

log = logging.getLogger(__name__)
DECLINED = {"declined": 1}  # a task's result, since an error would be logged and retried
_LEAST_BYTES, _MOST_BYTES = 2**22, 2**28  # of files, for one task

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
    if is_plain and (feed := _from_files(df, columns)):
        try:
            return work(feed)
        except Declined:
            log.debug("PyArrow declined a file, so Spark reads the input")
    return work(Feed.through_spark(df, columns))


def _from_files(df: DataFrame, columns: Columns) -> Feed | None:
    types = parquet.cell_types(df.schema, columns.stored)
    if types is None or not plans.knows_its_file(df):
        return None
    # Not inputFiles, which has files that the scan leaves out, and a repeated one only once.
    rows = df.select(plans.FILE, "_metadata.file_size", "_metadata.row_index")
    found = [(urlsplit(uri), size) for uri, size, _ in rows.where("row_index = 0").collect()]
    if {uri.scheme for uri, _ in found} != {"file"}:
        return None
    files = sorted((unquote(uri.path), size) for uri, size in found)
    size = sum(size for _, size in files)
    count = in_rounds(df.sparkSession, size / _MOST_BYTES, size / _LEAST_BYTES)
    reader = parquet.Reader(columns, types, parquet.split(files, count))
    return Feed(df.sparkSession.range(count, numPartitions=count), reader)


def _blocks(columns: Columns, batches: Batches) -> Blocks:
    return (block for batch in batches for block in columns.blocks(batch.columns))


def _sum_up(decode: Decoder, summand: NamedSummand, batches: Batches) -> Sums:
    try:
        return summand(decode(batches))
    except Declined:
        return DECLINED
