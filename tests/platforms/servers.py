"""Sparks in processes of their own, on the loopback interface, whose Pythons lack this package."""

import json
import os
import socket
import sys
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen, call

import pytest

LOOPBACK = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # starts sooner
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
}

# The JVM ends with this process, and this process when its standard input closes.
_SERVE = """
import json, sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.config(map=json.loads(sys.argv[1])).getOrCreate()
print("serving", flush=True)
sys.stdin.read()
"""


def libraries_of(environment):
    return Path(sysconfig.get_path("purelib", vars={"base": environment}))


def make_bare_python(folder, lender=sys.prefix):
    """A Python with the lender's libraries. An editable install is a .pth file, which it skips."""
    venv.create(folder, symlinks=True)
    (libraries_of(folder) / "borrowed.pth").write_text(str(libraries_of(lender)))
    return folder / "bin" / "python"


def environment(python, spark_home):
    """That of a user of `python`, with no trace of this process's Spark."""
    [scala] = Path(spark_home, "jars").glob("scala-library-*")
    ours = ("PYSPARK_", "SPARK_CONNECT_", "PYTHONPATH")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
        "PYSPARK_PYTHON": str(python),
        "SPARK_HOME": str(spark_home),
        "SPARK_SCALA_VERSION": scala.name.split("-")[2][:4],  # for local-cluster's workers
    }


@contextmanager
def connect_server(folder):
    """Yield the server's URL. scripts/matrix may name the virtual environment that it runs from."""
    lender = os.environ.get("CONNECT_SERVER_VENV", sys.prefix)
    python, home = make_bare_python(folder / "python", lender), libraries_of(lender) / "pyspark"
    if not any(home.glob("jars/spark-connect*")):
        pytest.skip("PySpark 3.5 comes without a Connect server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    conf = LOOPBACK | {
        "spark.master": "local[2]",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.memory": "2g",
    }
    command = [python, "-c", _SERVE, json.dumps(conf)]
    options = {"stdin": PIPE, "stdout": PIPE, "text": True, "env": environment(python, home)}
    with (
        open(folder / "server.log", "w") as log,
        Popen(command, cwd=folder, stderr=log, **options) as server,
    ):
        assert "serving\n" in iter(server.stdout.readline, ""), Path(log.name).read_text()
        yield f"sc://127.0.0.1:{port}"


def submit(python, folder, *arguments):
    """Run spark-submit to its end, on two executors."""
    home = folder / "spark"  # the workers write below it
    home.mkdir(exist_ok=True)
    for name in {"bin", "jars", "python"} - set(os.listdir(home)):
        (home / name).symlink_to(libraries_of(sys.prefix) / "pyspark" / name)
    conf = LOOPBACK | {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.executor.extraJavaOptions": LOOPBACK["spark.driver.extraJavaOptions"],
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": 2,
    }
    flags = [f"--conf={name}={value}" for name, value in conf.items()]
    command = [home / "bin/spark-submit", *flags, *arguments]
    with open(folder / "submit.log", "w") as log:
        code = call(command, cwd=folder, env=environment(python, home), stdout=log, stderr=log)
    said = [line for line in Path(log.name).read_text().splitlines() if " INFO " not in line]
    assert code == 0, "\n".join(said[-40:])


def mount(set_option, folder):
    """Make a local folder reachable at a URI that is not a local path, and return that URI."""
    table = folder.name.replace("_", "-").lower()
    set_option(f"fs.viewfs.mounttable.{table}.link./lake", folder.as_uri())
    return f"viewfs://{table}/lake"
