"""spark-submit on local-cluster: executors in processes of their own, which lack this package."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import reference
from platforms import servers, tables
from platforms.tables import DISTRIBUTED, X, assert_textbook

from spark_fcm import load_predictor
from spark_fcm.spark.shipping import package_zip

ROOT = Path(__file__).parents[2]
MISHAPS = ["the read failed", "a task failed", "an executor was killed"]


@pytest.fixture(
    scope="module",
    params=["--py-files", pytest.param("on the driver alone", marks=pytest.mark.slow)],
)
def cluster(request, bare_python, tmp_path_factory):
    """The folder in which cluster_app has run."""
    folder = tmp_path_factory.mktemp("cluster")
    archive = folder / "spark_fcm.zip"
    archive.write_bytes(package_zip())
    application = [
        Path(__file__).with_name("cluster_app.py"),
        tables.write(folder / "rows"),
        json.dumps({**DISTRIBUTED, "numPartitions": 2}),
        ROOT / "jobs/fcm_job.py",
    ]
    if request.param == "--py-files":
        servers.submit(bare_python, folder, "--py-files", archive, *application)
    else:
        servers.submit(bare_python, folder, *application, archive)
    return folder


@pytest.fixture
def results(cluster):
    return json.loads((cluster / "results.json").read_text())


def test_executors_run_the_package_from_a_zip(results):
    assert ".zip/spark_fcm/" in results["package"]
    assert_textbook(results["undisturbed"]["centers"])


@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_changes_nothing(cluster, results, mishap):
    assert (cluster / mishap).exists()
    disturbed = results[mishap]
    undisturbed = results["read through Spark" if mishap == "the read failed" else "undisturbed"]
    assert disturbed["rows"] == len(X)
    assert disturbed["cost"] == pytest.approx(undisturbed["cost"], rel=1e-12)
    np.testing.assert_allclose(disturbed["centers"], undisturbed["centers"], rtol=1e-12)


def test_the_job_runs_from_the_zip(cluster):
    centers = load_predictor(cluster / "out/model").centers
    assert_textbook(centers)
    written = pq.read_table(cluster / "out/memberships").sort_by("id")
    np.testing.assert_allclose(written["membership"].to_pylist(), reference.memberships(X, centers))
