"""One pass straight over a DataFrame, with no cache."""

from pyspark.sql import DataFrame

from spark_fcm.core.sums import Sums
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.feeds import Feed, NamedSummand, accepted, fed
from spark_fcm.spark.jobs import running_jobs
from spark_fcm.spark.merging import merge, result_size
from spark_fcm.spark.plans import is_plain_parquet
from spark_fcm.spark.transport import feature_batches


def scan(df: DataFrame, columns: Columns, summand: NamedSummand, size: int | None = None) -> Sums:
    def sum_up(feed: Feed) -> Sums:
        return accepted(merge(feed.partials(summand), None, size or result_size(summand)))

    with running_jobs(df.sparkSession), feature_batches(df, columns.width):
        return fed(sum_up, df, columns, is_plain_parquet(df, columns.stored))
