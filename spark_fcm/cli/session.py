"""The Spark that a command runs on: the caller's if there is one, else an embedded one."""

from __future__ import annotations

import os
import signal
import site
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spark_fcm.cli.console import log
from spark_fcm.cli.options import PAIRS
from spark_fcm.core import kinds
from spark_fcm.core.settings import Declared, setting

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Any of these means that someone else has said where Spark runs.
_CALLERS_SPARK = ("PYSPARK_GATEWAY_PORT", "SPARK_REMOTE", "DATABRICKS_RUNTIME_VERSION")
# These log a Java stack trace for an error that is then raised.
_NOISY_LOGGERS = ("DataFrameQueryContextLogger", "SQLQueryContextLogger")
_GIB = 2**30


@dataclass(frozen=True)
class SparkSettings(Declared):
    master: str | None = setting(
        None, kinds.TEXT, "A cluster's URL, or sc://HOST for Spark Connect. By default, embedded."
    )
    conf: dict[str, str] | None = setting(None, PAIRS, "A Spark setting. May be repeated.")


@contextmanager
def spark_session(
    settings: SparkSettings,
    *,
    verbose: bool = False,
    catalog: bool = False,
    brief: bool = False,
    imports: tuple[str, ...] = (),
) -> Iterator[SparkSession]:
    """Yield a session, and stop it afterwards if it is ours.

    An embedded Spark gets a catalog that outlives it if `catalog`, and a JVM that is tuned to
    start quickly, not to run long, if `brief`. The modules in `imports` load while it starts.
    """
    from pyspark.sql import SparkSession

    builder = SparkSession.builder
    given = dict(settings.conf or {})
    if settings.master:
        given["spark.remote" if settings.master.startswith("sc:") else "spark.master"] = (
            settings.master
        )
    spark, ours = _running_session(), False
    if spark is None:
        log.info("Starting Spark")
        callers = any(map(os.environ.get, _CALLERS_SPARK)) or "spark.remote" in given
        ours = not callers
        local = given.get("spark.master", "local").startswith("local")
        embedded = ours and local and "--master" not in os.environ.get("PYSPARK_SUBMIT_ARGS", "")
        conf = {"spark.app.name": "spark-fcm"} if ours else {}
        if embedded:
            conf |= _embedded_conf(brief)
        if catalog and ours:
            conf["spark.sql.catalogImplementation"] = "hive"
        for key, value in (conf | given).items():
            builder = builder.config(key, value)
        spark = _launch(builder, verbose, imports) if ours else builder.getOrCreate()
        if not verbose and _logs_by_default(spark):
            spark.sparkContext.setLogLevel("OFF")
        if embedded:
            threading.Thread(target=_warm_up, args=(spark,), daemon=True).start()
    else:
        for key, value in (settings.conf or {}).items():
            spark.conf.set(key, value)
    try:
        with _muted_loggers():
            yield spark
    finally:
        if ours:
            with suppress(Exception):  # a JVM that has died must not hide why it died
                spark.stop()


def _running_session() -> SparkSession | None:
    from pyspark.sql import SparkSession

    try:
        return SparkSession.active()
    except RuntimeError:
        return None


def _embedded_conf(brief: bool) -> dict[str, str]:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    conf = {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # The other half is for the Python workers and the system's file cache.
        "spark.driver.memory": f"{max(_memory_bytes() // 2, _GIB) // 2**20}m",
        "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC",
        "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if os.environ["PYSPARK_PYTHON"] == sys.executable and _is_installed():
        conf["spark.python.daemon.module"] = "spark_fcm.cli.daemon"
    if brief:
        conf["spark.driver.defaultJavaOptions"] += " -XX:TieredStopAtLevel=1"
        conf["spark.sql.codegen.wholeStage"] = "false"
        conf["spark.sql.adaptive.enabled"] = "false"
    return conf


def _is_installed() -> bool:
    """Whether a fresh Python finds this package and pyspark, whatever has been done to the path."""
    sites = [*site.getsitepackages(), site.getusersitepackages()]
    return all(any(distributions(name=name, path=sites)) for name in ("spark-fcm", "pyspark"))


def _memory_bytes() -> int:
    """The machine's memory, or the container's share of it."""
    if not hasattr(os, "sysconf"):
        return 8 * _GIB
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for cgroup in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", cgroup).read_text()))
    return min(limits)


def _launch(builder: Any, verbose: bool, imports: tuple[str, ...]) -> SparkSession:
    """Start a JVM whose standard error is a scratch file, and import what is slow meanwhile."""
    on_interrupt, stderr = signal.getsignal(signal.SIGINT), os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as noise, ThreadPoolExecutor(1) as loader:
        loader.map(import_module, imports)
        try:
            if not verbose:
                os.dup2(noise.fileno(), 2)
            return builder.getOrCreate()
        except RuntimeError:
            noise.seek(0)
            said = [line.strip() for line in noise if not line.startswith(("\t", "WARNING"))]
            raise RuntimeError(
                "Spark did not start. It needs Java 17 or 21, on PATH or in JAVA_HOME. "
                + " ".join(said[-3:])
            ) from None
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            with suppress(ValueError):  # pyspark installs its own handler, on the main thread
                signal.signal(signal.SIGINT, on_interrupt)


def _logs_by_default(spark: SparkSession) -> bool:
    """Whether nobody has said what Spark should log."""
    from spark_fcm.spark.shipping import is_connect

    if is_connect(spark) or spark.conf.get("spark.log.level", None):
        return False
    jvm: Any = spark._jvm
    log4j = jvm.org.apache.logging.log4j.LogManager.getContext(False).getConfiguration()
    return "log4j2-defaults" in log4j.getConfigurationSource().toString()


def _warm_up(spark: SparkSession) -> None:
    """Start the Python workers while the input is opened. RDDs and DataFrames have their own."""
    with suppress(Exception):  # the job may end first; a real fault shows in the job itself
        spark.sparkContext.parallelize([0], 1).count()
        spark.range(1, numPartitions=1).mapInArrow(lambda batches: batches, "id long").collect()


@contextmanager
def _muted_loggers() -> Iterator[None]:
    loggers = []
    with suppress(ImportError):  # Spark 3.5 has none of them
        from pyspark.logger import PySparkLogger

        loggers = [PySparkLogger.getLogger(name) for name in _NOISY_LOGGERS]
    for logger in loggers:
        logger.disabled = True
    try:
        yield
    finally:
        for logger in loggers:
            logger.disabled = False
