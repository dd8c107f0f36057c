"""The job as a process of its own: from the shell, under spark-submit, installed, and killed."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
import reference
from job_files import contents, memberships, summary

from spark_fcm import load_predictor
from spark_fcm.spark.shipping import package_zip

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sysconfig.get_path("scripts"))
SPARK_FCM = [sys.executable, "-m", "spark_fcm"]
FIT = ["fit", "iris.csv", "--k", "3", "--output", "out"]

pytestmark = [pytest.mark.jvm, pytest.mark.usefixtures("command")]


def run(*words, code=0, **environment):
    """Returns all that it printed."""
    done = subprocess.run(
        list(map(str, words)),
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
    )
    assert done.returncode == code, done.stdout
    return done.stdout


def assert_iris_was_fitted():
    np.testing.assert_allclose(summary()["centers"], reference.IRIS_CENTERS, atol=1e-4)
    assert sorted(memberships().prediction.value_counts()) == [40, 50, 60]


def submit(*words, code=0):
    Path("spark_fcm.zip").write_bytes(package_zip())
    loopback = ["--conf", "spark.driver.host=127.0.0.1", "--conf", "spark.ui.enabled=false"]
    start = [SCRIPTS / "spark-submit", "--master", "local[1]", *loopback]
    start += ["--driver-java-options=-XX:TieredStopAtLevel=1", "--py-files", "spark_fcm.zip"]
    path = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    return run(*start, ROOT / "jobs/fcm_job.py", *words, code=code, PATH=path)


def test_from_the_shell_it_starts_its_own_spark_quietly():
    said = run(SCRIPTS / "spark-fcm", *FIT)
    assert_iris_was_fitted()
    assert "150 rows in 3 clusters" in said
    assert not [noise for noise in ("WARN", "log4j", "Stage", "\x1b", "\r") if noise in said]
    assert sorted(os.listdir()) == ["iris.csv", "out"]


def test_under_spark_submit():
    assert "150 rows in 3 clusters" in submit(*FIT)
    assert_iris_was_fitted()


def test_without_java_it_says_so(tmp_path):
    said = run(*SPARK_FCM, *FIT, code=1, JAVA_HOME=str(tmp_path))
    assert "needs Java 17 or 21" in said
    assert "Traceback" not in said


@pytest.mark.slow
def test_spark_submit_passes_on_the_exit_code():
    said = submit("fit", "iris.csv", "--k", "200", "--output", "out", code=3)
    assert "\tat " not in said


@pytest.mark.slow
def test_a_table_outlives_the_embedded_spark():
    run(*SPARK_FCM, *FIT, "--output-table", "scored", "--partition-by", "species")
    run(*SPARK_FCM, "predict", "out/model", "table:scored", "--keep", "species", "--output", "p")
    assert sorted(memberships("p").prediction.value_counts()) == [40, 50, 60]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(source, tmp_path):
    """Into a new environment that borrows this one's libraries, but not its editable install."""
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", ROOT)
    run(sys.executable, "-m", "venv", "venv")
    [site] = Path("venv/lib").glob("*/site-packages")
    wanted = f"git+{ROOT.as_uri()}" if source == "git" else next(Path("dist").glob("*.whl"))
    run("venv/bin/pip", "install", "--no-deps", wanted)
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = str(tmp_path / "venv/bin/python")
    assert str(site) in run(python, "-c", "import spark_fcm; print(spark_fcm.__file__)")
    run("venv/bin/spark-fcm", *FIT, PYSPARK_PYTHON=python)
    assert_iris_was_fitted()


STOPPED_AT = """
import os, sys, threading
from functools import partial
from spark_fcm.cli.main import main

number, name, left, delay = int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), float(sys.argv[4])

def watch(frame, event, _):
    global left
    if event == "call" and frame.f_code.co_qualname == name and (left := left - 1) == 0:
        stop = partial(os.killpg if number == 9 else os.kill, os.getpid(), number)
        threading.Timer(delay, stop).start() if delay else stop()

os.setsid()
sys.setprofile(watch)
sys.exit(main(sys.argv[5:]))
"""
# The function, which call of it, and the seconds after that. The first exchange is a probe.
MOMENTS = [
    ("StageWriter.save", 1, 0),
    ("DataFrameWriter.save", 1, 0.1),
    ("Folder.publish", 1, 0),
    *(("exchange", call, 0) for call in (2, 3, 5, 6, 7, 9)),
    ("ArrowStorage.remove", 1, 0),
]
OVERWRITE = ["fit", "iris.csv", "--k", "2", "--output", "out", "--overwrite"]


@pytest.mark.slow
@pytest.mark.parametrize("moment", MOMENTS, ids=str)
def test_a_killed_overwrite_leaves_the_old_or_the_new_whole(job, fitted, moment):
    """SIGKILL for the job and its JVM at once."""
    run(sys.executable, "-c", STOPPED_AT, 9, *moment, *OVERWRITE, code=-signal.SIGKILL)
    model = load_predictor("out/model")
    assert summary()["k"] == (3 if MOMENTS.index(moment) < 6 else 2)
    assert model.id == summary()["model_id"]
    assert list(memberships().model_id) == [model.id] * 150

    job("fit @iris.csv --k 2 --output @out").fails(2, "--overwrite")  # and tidies up
    assert not [entry for entry in Path("out").iterdir() if entry.name[0] == "."]
    assert list(memberships().model_id) == [model.id] * 150


@pytest.mark.slow
def test_sigterm_cancels_the_job_and_leaves_the_output_as_it_was(iris_output):
    shutil.copytree(iris_output, "out")
    stopped = [signal.SIGTERM.value, "DataFrameWriter.save", 1, 0.2]
    said = run(sys.executable, "-c", STOPPED_AT, *stopped, *OVERWRITE, code=143)
    assert said.endswith("spark-fcm: error: Interrupted.\n")
    assert "Traceback" not in said
    assert contents() == contents(iris_output)
