"""Sparks in processes of their own, on the loopback interface, whose Pythons lack this package."""

import os
import site
import socket
import subprocess
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path

LOOPBACK = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
}

# The JVM ends with this process, and this process when its standard input closes.
_SERVE = """
import sys
from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
print("serving", flush=True)
sys.stdin.read()
spark.stop()
"""


def make_bare_python(folder):
    """A Python with this one's libraries. An editable install is a .pth file, which it skips."""
    venv.create(folder, symlinks=True)
    libraries = sysconfig.get_path("purelib", vars={"base": folder})
    Path(libraries, "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    return folder / "bin" / "python"


def spark_submit(python, master, conf, *arguments, **popen):
    """Start spark-submit as a user of `python` would."""
    import pyspark

    home = os.environ.get("OTHER_SPARK_HOME") if "spark.plugins" in conf else None
    home = Path(home or Path(pyspark.__file__).parent)
    [scala] = (home / "jars").glob("scala-library-*")
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYSPARK_", "SPARK_CONNECT_", "PYTHONPATH"))
    }
    own = {
        "PYSPARK_PYTHON": str(python),
        "SPARK_HOME": str(home),
        "SPARK_SCALA_VERSION": scala.name.split("-")[2][:4],  # for local-cluster's workers
    }
    flags = [f"--conf={name}={value}" for name, value in (LOOPBACK | conf).items()]
    command = [home / "bin" / "spark-submit", "--master", master, *flags, *arguments]
    return subprocess.Popen(command, env=inherited | own, text=True, **popen)


@contextmanager
def connect_server(python, folder):
    """Yield the server's URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    conf = {
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.memory": "2g",
    }
    (folder / "serve.py").write_text(_SERVE)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        open(folder / "server.log", "w") as log,
        spark_submit(
            python, "local[2]", conf, "serve.py", cwd=folder, stderr=log, **pipes
        ) as server,
    ):
        assert "serving\n" in iter(server.stdout.readline, ""), Path(log.name).read_text()
        yield f"sc://127.0.0.1:{port}"
        server.communicate()


def mount(set_option, folder):
    """Make a local folder reachable at a URI that is not a local path, and return that URI."""
    table = folder.name.replace("_", "-").lower()
    set_option(f"fs.viewfs.mounttable.{table}.link./lake", folder.as_uri())
    return f"viewfs://{table}/lake"
