"""Refit the segments every night, from the model of the night before.

Fit the first model by hand, as conf/nightly.toml shows.
"""

from datetime import UTC, datetime, timedelta

from airflow import DAG
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator

CODE = "/opt/spark_fcm"  # on the Airflow workers: dist/spark_fcm.zip and jobs/fcm_job.py
LAKE = "hdfs:///shop"
YESTERDAY = "{{ macros.ds_add(data_interval_end | ds, -1) }}"

with DAG(
    "nightly_segments",
    schedule="0 2 * * *",
    start_date=datetime(2025, 3, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,  # each night continues from the one before
):
    SparkSubmitOperator(
        task_id="refit",
        conn_id="spark_default",
        application=f"{CODE}/fcm_job.py",
        py_files=f"{CODE}/spark_fcm.zip",
        application_args=[
            *("fit", f"{LAKE}/events"),
            *("--where", f"day = '{YESTERDAY}'"),
            *("--warm-start", f"{LAKE}/segments/model"),
            *("--max-drift", "0.25"),
            *("--output", f"{LAKE}/segments"),
            *("--partition-by", "day", "--append", "--overwrite"),
        ],
        retries=1,  # a second run replaces its day's rows, and doubles none
        retry_delay=timedelta(minutes=10),
    )
