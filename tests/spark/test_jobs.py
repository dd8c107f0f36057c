"""What a fit leaves behind, and what it does to other work in the same application."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import reference
from ml.frames import CENTERS, EXACT, NAMES, X, assert_close, cached, frame, watched
from py4j.protocol import Py4JError

from spark_fcm import FuzzyCMeans
from spark_fcm.core.errors import DataError
from spark_fcm.spark.jobs import running_jobs


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def held(df, started, release):
    """The same rows, but their tasks touch one file and then wait for another."""

    def hold(batches):
        started.touch()
        for _ in range(2400):
            if not release.exists():
                time.sleep(0.05)
        yield from batches

    return df.coalesce(1).mapInArrow(hold, df.schema)


def test_the_callers_cache_is_used_and_left_alone(spark):
    df, seen = watched(frame(spark))
    df.cache().count()
    before = cached(spark)
    FuzzyCMeans(**EXACT, solver="classic", maxIter=1).fit(df)
    assert cached(spark) == before
    with pytest.raises(DataError):
        FuzzyCMeans(featuresCols=NAMES, k=1000).fit(df)
    assert cached(spark) == before
    assert df.count() == seen.value == len(X)
    df.unpersist()


def test_the_callers_own_failure_comes_through(spark):
    before = cached(spark)
    df = spark.range(9).selectExpr("if(id = 5, raise_error('upstream broke'), id) a")
    with pytest.raises(Exception, match="upstream broke"):
        FuzzyCMeans(featuresCol="a").fit(df)
    assert cached(spark) == before
    assert not spark.sparkContext.getJobTags()


def test_fits_from_threads_do_not_disturb_each_other(spark):
    before, (df, seen) = cached(spark), watched(frame(spark))
    steps = [1, 4, 2]

    def fit(most):
        return FuzzyCMeans(**EXACT, solver="classic", maxIter=most).fit(df)

    with ThreadPoolExecutor(3) as pool:
        for most, model in zip(steps, pool.map(fit, steps), strict=True):
            assert_close(model.clusterCenters(), reference.solve(X, CENTERS, steps=most)[0], 1e-9)
    assert seen.value == 3 * len(X)
    assert cached(spark) == before


@pytest.mark.parametrize("handler", ["pyspark's", "a notebook's"])
def test_ctrl_c_cancels_the_jobs_and_frees_the_cache(spark, tmp_path, monkeypatch, handler):
    """PySpark's own signal handler cancels every job. Under any other, the rest finish."""
    if handler == "a notebook's":  # on a cluster
        monkeypatch.setattr("spark_fcm.spark.spool.shared_folder", lambda spark: None)
    ours, theirs, release = tmp_path / "ours", tmp_path / "theirs", tmp_path / "release"
    before, tracker = cached(spark), spark.sparkContext.statusTracker()
    pysparks = signal.getsignal(signal.SIGINT)

    def press():
        wait_for(ours.exists)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with ThreadPoolExecutor(2) as pool:
        try:
            other = None
            if handler != "pyspark's":
                signal.signal(signal.SIGINT, signal.default_int_handler)
                other = pool.submit(held(spark.range(5), theirs, release).count)
                wait_for(theirs.exists)
            pool.submit(press)
            spark.sparkContext.setJobGroup(handler, "")
            garbled = handler == "pyspark's" and spark.version < "4.1"  # it fails itself
            with pytest.raises(Py4JError if garbled else KeyboardInterrupt):
                FuzzyCMeans(**EXACT).fit(held(frame(spark), ours, release))
            jobs = tracker.getJobIdsForGroup(handler)
            wait_for(lambda: {tracker.getJobInfo(job).status for job in jobs} == {"FAILED"})
            assert cached(spark) == before
        finally:
            release.touch()
            spark.sparkContext.setLocalProperty("spark.jobGroup.id", None)
            signal.signal(signal.SIGINT, pysparks)
    assert other is None or other.result() == 5


def test_an_interrupt_is_not_hidden_by_a_failure_in_its_wake(spark):
    with pytest.raises(KeyboardInterrupt), running_jobs(spark):
        try:
            raise KeyboardInterrupt
        finally:
            raise ConnectionError
