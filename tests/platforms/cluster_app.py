"""A Spark application for test_cluster: fits that are disturbed in several ways, then the job.

Arguments: the input, the estimator's Params as JSON, jobs/fcm_job.py, and a folder to put on the
driver's path alone. It writes results.json.
"""

import json
import os
import runpy
import signal
import sys
from itertools import count
from pathlib import Path
from unittest.mock import patch

from pyspark import TaskContext
from pyspark.sql import SparkSession

rows, params, job, *drivers_path = sys.argv[1:]
sys.path += drivers_path
here = Path.cwd()


def is_first_attempt():
    task = TaskContext.get()
    return task.partitionId() == 1 and task.attemptNumber() == 0


def fail(name):
    (here / name).touch()
    raise RuntimeError(name)


def kill_executor(name):
    """A worker is the child of a daemon, which is the child of its executor."""
    executor = int(Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(")")[2].split()[1])
    assert "CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_text()
    (here / name).touch()
    os.kill(executor, signal.SIGKILL)
    os._exit(1)


def failing_input(batches):
    yield from batches
    if is_first_attempt():
        fail("the read failed")


def fit(df, mishap=None):
    """`mishap` strikes one task of the second pass, when it has summed its rows."""
    from spark_fcm import FuzzyCMeans
    from spark_fcm.spark.cache import Cached

    passes, reduce = count(1), Cached.reduce

    def disturbed(cached, summand, width, size):
        strikes = mishap and next(passes) == 2

        def work(blocks):
            sums = summand(blocks)
            if strikes and is_first_attempt():
                mishap()
            return sums

        return reduce(cached, work, width, size or 2**10)

    with patch.object(Cached, "reduce", disturbed):
        summary = FuzzyCMeans(**json.loads(params)).fit(df).summary
    return {"centers": summary.centers, "rows": summary.numRows, "cost": summary.trainingCost}


def package_file(_):
    import spark_fcm

    return spark_fcm.__file__


spark = SparkSession.builder.getOrCreate()
df = spark.read.parquet(rows)
results = {
    "undisturbed": fit(df),
    "read through Spark": fit(df.mapInArrow(lambda batches: batches, df.schema)),
    "package": spark.sparkContext.parallelize([0], 1).map(package_file).first(),
    "the read failed": fit(df.mapInArrow(failing_input, df.schema)),
    "a task failed": fit(df, lambda: fail("a task failed")),
    "an executor was killed": fit(df, lambda: kill_executor("an executor was killed")),
}
sys.argv = [job, "fit", rows, "--k", "3", "--m", "2", "--tol", "1e-10", "--output", f"{here}/out"]
runpy.run_path(job, run_name="__main__")
Path("results.json").write_text(json.dumps(results))
