"""Arrow batches that suit our own rows.

A task reads Spark's settings from the local properties of the thread that started it. So these
changes touch no other work, and a value that the session sets comes before them.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pyspark.sql import DataFrame

from spark_fcm.core.dataset import block_size
from spark_fcm.spark.plans import may_call_python
from spark_fcm.spark.shipping import is_connect

_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch"
_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch"
_UNCOUNTED = 2**31 - 1


@contextmanager
def feature_batches(df: DataFrame, width: int | None) -> Iterator[None]:
    """Of one block each. Spark 4 then need not measure them after each row, which is slow."""
    with ExitStack() as restore:
        if width and _may_tune(df):
            context: Any = df.sparkSession.sparkContext
            for name, value in ((_ROWS, block_size(width)), (_BYTES, _UNCOUNTED)):
                restore.callback(context.setLocalProperty, name, context.getLocalProperty(name))
                context.setLocalProperty(name, str(value))
        yield


def _may_tune(df: DataFrame) -> bool:
    """A Python function of the caller's would get other batches too, and may depend on them."""
    spark = df.sparkSession
    return not (is_connect(spark) or spark.conf.get(_ROWS, None) or may_call_python(df))
