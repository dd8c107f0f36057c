"""The Spark side of the dataset seam."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from pyspark.sql import DataFrame

from spark_fcm.core.dataset import Summand
from spark_fcm.core.errors import DataError
from spark_fcm.core.minibatch import Agreement
from spark_fcm.core.rows import Rows
from spark_fcm.core.settings import Settings
from spark_fcm.core.sums import Sums, add
from spark_fcm.core.survey import CANDIDATE_RATE, Plan, Survey, require_rows, survey_blocks
from spark_fcm.core.threads import all_cores
from spark_fcm.spark import sources
from spark_fcm.spark.batches import batches
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.feeds import fed
from spark_fcm.spark.jobs import running_jobs
from spark_fcm.spark.plans import is_plain_parquet
from spark_fcm.spark.transport import feature_batches

log = logging.getLogger(__name__)


class SparkDataset:
    def __init__(self, source: Any, survey: Survey, share: float) -> None:
        self._source, self.survey, self.share = source, survey, share

    def reduce(self, summand: Summand, size: int | None = None) -> Sums:
        result = self._source.reduce(partial(_checked, summand), len(self.survey.features), size)
        if (result["rows"], result["checksum"] % 2**64) != (self.survey.rows, self.survey.checksum):
            raise DataError(
                f"The input changed during the fit: it had {self.survey.rows:,} rows, and now has "
                f"{result['rows']:,} with other values. Spark had to compute it again, and it is "
                "not deterministic or its files were rewritten. Write it to a table first."
            )
        return result["sums"]

    def resample(self, plan: Plan) -> None:
        """Draw the sample again, if the tasks kept too few rows, not knowing their total."""
        survey, capacity = self.survey, self.survey.sample.capacity
        if survey.is_complete or survey.rows * CANDIDATE_RATE >= capacity / 2:
            return
        rate = 1.5 * capacity / survey.rows
        size = 8 * min(capacity, survey.rows) * len(survey.features)
        again = self.reduce(partial(survey_blocks, plan, rate, survey.features), size // 8 + 1)
        self.survey = replace(survey, sample=again["survey"].sample)


def _checked(summand: Summand, blocks: Iterable[Rows]) -> Sums:
    """A lost cache block is computed again, and a non-deterministic input then gives other rows."""
    seen = {"rows": 0, "checksum": 0}

    def counted() -> Iterator[Rows]:
        for block in blocks:
            seen["rows"] += len(block)
            seen["checksum"] += block.checksum()
            yield block

    return {"sums": summand(counted()), **seen}


@contextmanager
def open_dataset(df: DataFrame, columns: Columns, settings: Settings) -> Iterator[SparkDataset]:
    """Read the input, or enough mini-batches of it, into a cache that ends with the block."""
    if df.isStreaming:
        raise DataError("A fit needs a batch DataFrame. Only transform takes a streaming one.")
    plan = Plan.of(settings, f"The weight column {columns.weight!r}")
    with ExitStack() as keep, running_jobs(df.sparkSession), all_cores():
        columns = columns.probed(df)
        keep.enter_context(feature_batches(df, columns.width))
        agreement = Agreement(settings)
        read = partial(sources.read, columns=columns, plan=plan, keep=keep)
        is_plain = is_plain_parquet(df, columns.stored)
        source: Any = None
        found: Sums = {}
        for batch, share in batches(df, columns, settings.mini_batch_fraction, settings.seed):
            cached = fed(read, batch, columns, is_plain)
            fresh = cached or sources.read_uncached(batch, columns, plan, keep)
            source, found = sources.joined(source, fresh), add(found, fresh.found)
            if share < 1 and "survey" in fresh.found:
                log.info("Read %.0f%% of the partitions", 100 * share)
                if agreement.holds(SparkDataset(source, require_rows(found), share)):
                    break
        survey = require_rows(found)
        shape = survey.rows, len(survey.features), settings.k
        data = SparkDataset(source.split(settings.num_partitions, *shape, keep), survey, share)
        data.resample(plan)
        yield data
