"""URIs that are not local paths, catalog tables and other formats, and the secrets in them."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from job_files import contents, drift, memberships, summary

SECRET = "s3cr3t-Tok3n"


@pytest.fixture
def mount(spark, tmp_path):
    """A viewfs URI of the test's folder."""
    name = f"m{uuid.uuid4().hex}"
    key = f"fs.viewfs.mounttable.{name}.link./data"
    spark.conf.set(key, tmp_path.as_uri())
    yield f"viewfs://{name}/data"
    spark.conf.unset(key)


@pytest.fixture
def database(spark):
    name = f"d{uuid.uuid4().hex}"
    spark.sql(f"CREATE DATABASE {name}")
    table = pd.read_csv(Path(__file__).parents[2] / "examples/iris.csv")
    spark.createDataFrame(table.assign(day=[1, 2] * 75)).write.saveAsTable(f"{name}.iris")
    yield name
    spark.sql(f"DROP DATABASE {name} CASCADE")


def test_input_config_model_and_output_on_a_mount(job, mount):
    Path("job.toml").write_text(f'k = 3\nbatch = "a"\noutput = "{mount}/out"')
    line = f"fit {mount}/iris.csv --config {mount}/job.toml"
    job(line).succeeds()
    np.testing.assert_allclose(summary()["centers"], reference.IRIS_CENTERS, atol=1e-4)
    job(line).fails(2, "--overwrite")
    job(f"{line} --warm-start {mount}/out/model --append --overwrite --batch b").succeeds()
    assert dict(memberships().batch.value_counts()) == {"a": 150, "b": 150}
    assert drift()["drift"] < 1e-4
    assert not list(Path("out").glob(".spark-fcm*"))

    line = f"predict {mount}/out/model {mount}/out/memberships --output {mount}/out --overwrite"
    job(line).fails(2, "holds the input")


def test_fit_from_a_table_into_a_table(spark, job, database):
    line = f"fit table:{database}.iris --exclude day --output @out --output-table"
    job(f"{line} {database}.iris --k 3 --overwrite").fails(2, "not written by a spark-fcm job")
    job(f"{line} {database}.scored --k 2").succeeds()
    job(f"{line} {database}.scored --k 3").fails(2, "--overwrite")
    job(f"{line} {database}.scored --k 3 --overwrite").succeeds()

    rows = spark.table(f"{database}.scored").toPandas()
    assert sorted(rows.prediction.value_counts()) == [40, 50, 60]
    assert set(rows.model_id) == {summary()["model_id"]}
    assert {table.name for table in spark.catalog.listTables(database)} >= {"iris", "scored"}
    assert spark.sql(f"SHOW TABLES IN {database} LIKE '*spark_fcm*'").isEmpty()


def test_config_and_model_in_tables(spark, job, database):
    spark.sql(
        f"CREATE VIEW {database}.config AS VALUES ('k', '3'), ('exclude', 'day'), ('report', "
        f"'false'), ('model-table', '{database}.model'), ('cluster_names', '0=small'), "
        "('cluster_names', '2=large') AS t (key, value)"
    )
    line = f"fit table:{database}.iris --config table:{database}.config --output"
    job(f"{line} @out").succeeds()
    job(f"{line} @other").fails(2, f"{database}.model already exists")
    job(f"{line} @out --overwrite --model-table {database}.iris").fails(2, "will not be changed")
    job(f"{line} @out --overwrite --warm-start table:{database}.model --where day=1").succeeds()

    job(f"predict table:{database}.model @iris.csv --output @scored").succeeds()
    assert summary("scored")["model_id"] == summary()["model_id"] != drift()["compared_with"]
    assert summary("scored")["names"][::2] == ["small", "large"]
    job(f"predict table:{database}.iris @iris.csv --output @new").fails(3, "no saved")


def test_a_table_takes_each_day_once(spark, job, fitted, database):
    line = f"predict @out/model table:{database}.iris --output table:{database}.scored --append"
    for day in (1, 2, 2):
        job(f"{line} --partition-by day --where day={day}").succeeds()
    job(f"{line} --partition-by day --where", "day = 2 and species = 'setosa'").fails(2, "other")
    counts = spark.table(f"{database}.scored").groupBy("day").count().collect()
    assert dict(counts) == {1: 75, 2: 75}


def test_other_formats_and_their_options_pass_through(job, fitted):
    rows = [f"0 1:{a} 2:{b} 3:{c} 4:{d}\n" for a, b, c, d in reference.IRIS]
    Path("iris.txt").write_text("".join(rows))
    job(
        "predict @out/model @iris.txt --format libsvm --read-options numFeatures=4 "
        "--features features --keep label "
        "--output @scored --output-format json --output-options compression=gzip"
    ).succeeds()
    [part] = Path("scored/memberships").glob("part-*.json.gz")
    assert sorted(pd.read_json(part, lines=True).prediction.value_counts()) == [40, 50, 60]


def test_no_secret_is_shown_or_saved(job):
    Path("job.toml").write_text(f'[output_options]\n"fs.azure.account.key.x" = "{SECRET}"')
    run = job(
        f"fit @iris.csv --k 3 --output @out --config job.toml --read-options password={SECRET} "
        f"--read-options url=jdbc:x://me:{SECRET}-2@127.0.0.1/db --verbose"
    ).succeeds()
    assert summary()["settings"]["read_options"]["password"] == "***"
    assert SECRET not in run.out + run.err
    assert not [name for name, data in contents().items() if SECRET.encode() in data]


@pytest.mark.parametrize(
    "line",
    [
        f"fit nofs://me:{SECRET}@127.0.0.1/a.csv --output @new",
        f"fit jdbc:nodb://127.0.0.1/a?password={SECRET} --read-options dbtable=a --output @new",
        f"fit @iris.csv --output nofs://me:{SECRET}@127.0.0.1/out",
        f"fit @iris.csv --output @new --config nofs://127.0.0.1/a.toml?sig={SECRET}",
        f"predict nofs://me:{SECRET}@127.0.0.1/model @iris.csv --output @new",
    ],
)
def test_no_secret_is_in_an_error(job, line):
    """Spark has no driver for these schemes, so nothing is contacted."""
    run = job(f"{line} --verbose")
    assert run.code in (2, 3), run.err
    assert SECRET not in run.out + run.err
