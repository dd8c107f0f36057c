"""The Databricks and Airflow examples, with stand-ins for the services and a real Spark."""

import json
import runpy
import sys
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from platforms.tables import X
from variant_cases import FEATURES

import spark_fcm
from spark_fcm import load_predictor
from spark_fcm.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
JOB = json.loads((EXAMPLES / "databricks/job.json").read_text())
NOTEBOOK = (EXAMPLES / "databricks/segments.py").read_text()


def test_the_notebooks_cells_run_on_serverless(serverless, tmp_path):
    widgets, shown = {"folder": str(tmp_path), "table": "customer_segments"}, []
    dbutils = MagicMock(**{"widgets.get": widgets.get})
    names = {"spark": serverless, "dbutils": dbutils, "display": shown.append}
    assert NOTEBOOK.startswith("# Databricks notebook source\n")
    for cell in NOTEBOOK.split("\n# COMMAND ----------\n"):
        exec(cell, names)

    centers = np.array(names["model"].clusterCenters())
    kinds = [[10, 40, 5000], [40, 10, 300], [200, 2, 900]]
    np.testing.assert_allclose(centers[centers[:, 0].argsort()], kinds, rtol=0.05)
    np.testing.assert_allclose(names["refitted"].clusterCenters(), centers * [1, 1, 1.1], rtol=0.01)
    np.testing.assert_allclose(names["profile"].sizes, 2000, rtol=0.01)
    assert serverless.table("customer_segments").where("size(membership) = 3").count() == 6000
    assert len(shown) == 3


def test_the_job_has_only_fields_of_the_jobs_api():
    jobs = pytest.importorskip("databricks.sdk.service.jobs")
    assert jobs.JobSettings.from_dict(JOB).as_dict() == JOB


def test_the_examples_name_this_releases_wheel():
    wheel = f"spark_fcm-{spark_fcm.__version__}-py3-none-any.whl"
    assert wheel in NOTEBOOK
    assert wheel in json.dumps(JOB)


def run_two_nights(events, output, arguments, replacements):
    """Fit the first day by hand, then the second as the scheduler would."""
    first = ["--k", "3", "--where", "day = '2025-03-01'", "--partition-by", "day"]
    assert main(["fit", events, *first, "--output", str(output)]) == 0
    before = load_predictor(output / "model").centers
    for old, new in replacements.items():
        arguments = [argument.replace(old, new) for argument in arguments]
    assert main(arguments) == 0
    np.testing.assert_allclose(load_predictor(output / "model").centers, before, atol=0.4)
    days = pq.read_table(output / "memberships")["day"].to_pylist()
    assert sorted(days) == ["2025-03-01"] * 3000 + ["2025-03-02"] * 3000


@pytest.fixture
def events(tmp_path):
    days = ["2025-03-01"] * 3000 + ["2025-03-02"] * 3000
    table = pa.table({**dict(zip(FEATURES, X.T, strict=True)), "day": days})
    (tmp_path / "events").mkdir()
    pq.write_table(table, tmp_path / "events/rows.parquet")
    return str(tmp_path / "events")


def test_the_jobs_parameters_run_on_serverless(serverless, events, tmp_path):
    serverless.read.parquet(events).write.saveAsTable("events")
    replacements = {
        "main.default.": "",
        "/Volumes/main/default/fcm": str(tmp_path),
        "{{job.parameters.day}}": "2025-03-02",
    }
    arguments = JOB["tasks"][0]["spark_python_task"]["parameters"]
    run_two_nights("table:events", tmp_path / "segments", arguments, replacements)


@pytest.mark.slow
def test_the_dags_arguments_run(spark, events, tmp_path, monkeypatch):
    operators = MagicMock()
    monkeypatch.setitem(sys.modules, "airflow", MagicMock())
    monkeypatch.setitem(
        sys.modules, "airflow.providers.apache.spark.operators.spark_submit", operators
    )
    dag = runpy.run_path(str(EXAMPLES / "airflow/nightly_segments.py"))
    arguments = operators.SparkSubmitOperator.call_args.kwargs["application_args"]
    replacements = {dag["LAKE"]: str(tmp_path), dag["YESTERDAY"]: "2025-03-02"}
    run_two_nights(events, tmp_path / "segments", arguments, replacements)
