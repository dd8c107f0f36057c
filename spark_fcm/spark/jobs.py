"""The life of a call's Spark jobs: shipped code, plain errors, and cancellation."""

import re
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from spark_fcm.core.errors import DataError, SettingsError
from spark_fcm.core.screening import too_wide
from spark_fcm.spark.shipping import is_connect, ship

TOO_WIDE = " features are more than spark_fcm takes"
# On Ctrl-C, Py4J has the JVM close its connections, which can hit one that is opened at once.
_RECONNECT_SECONDS = 0.5
_OURS = {kind.__name__: kind for kind in (DataError, SettingsError)}
_RAISED = re.compile(rf"spark_fcm\.core\.errors\.({'|'.join(_OURS)}): (.*)")


@contextmanager
def running_jobs(spark: SparkSession) -> Iterator[None]:
    """A worker's DataError is raised as itself, and Ctrl-C cancels this thread's jobs alone."""
    ship(spark)
    tag = f"spark_fcm-{uuid.uuid4().hex}"
    if is_connect(spark):
        start, cancel, end = spark.addTag, spark.interruptTag, spark.removeTag
    else:
        context = spark.sparkContext
        start, cancel, end = context.addJobTag, context.cancelJobsWithTag, context.removeJobTag  # type: ignore[assignment]
    earlier = sys.exception()
    start(tag)
    try:
        yield
    except BaseException as error:
        if interrupt := _interrupt_behind(error, earlier):
            time.sleep(_RECONNECT_SECONDS)
            cancel(tag)
            raise interrupt from None
        if type(error).__name__ == "Py4JError":  # all that Ctrl-C leaves in PySpark's older handler
            cancel(tag)
        if found := _RAISED.search(str(error)):
            raise _OURS[found[1]](found[2]) from None
        if found := re.search(rf"(\d+){TOO_WIDE}", str(error)):
            raise too_wide(int(found[1])) from None
        raise
    finally:
        end(tag)


def _interrupt_behind(error: BaseException | None, earlier: object) -> BaseException | None:
    """Ctrl-C or an exit since `earlier`, even if PySpark's clean-up then failed and hid it."""
    while isinstance(error, Exception) and error is not earlier:
        error = error.__context__
    return None if error is earlier else error
