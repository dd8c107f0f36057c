"""Mini-batches read only the partitions that they draw."""

import logging
from itertools import count
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
import reference
from ml.frames import NAMES, assert_close, frame, watched
from pyspark.sql import functions as F

from spark_fcm import FuzzyCMeans
from spark_fcm.core.minibatch import draw_batches
from spark_fcm.spark.batches import batches
from spark_fcm.spark.columns import Columns

X, LABELS, CENTERS = reference.blobs(24_000, 3, 4, seed=1)
X = X[np.argsort(LABELS, kind="stable")]
BEST = reference.solve(X, CENTERS, steps=20)[1]
ESTIMATOR = FuzzyCMeans(k=4, m=2, featuresCols=NAMES, miniBatchFraction=0.2)


def check_estimate(model):
    summary = model.summary
    assert summary.estimated
    assert 0.4 <= summary.shareRead <= 0.6
    assert summary.numRows == len(X)
    assert reference.step(X, np.array(model.clusterCenters()))[1] < 1.01 * BEST
    assert summary.trainingCost == pytest.approx(BEST, rel=0.05)


def test_undrawn_files_of_a_sorted_input_are_not_opened(spark, tmp_path):
    folder = tmp_path / "100% é"
    folder.mkdir()
    for i, part in enumerate(np.split(X, 40)):
        pd.DataFrame(part, columns=NAMES).to_parquet(folder / f"part {i:02}.parquet")
    df = spark.read.parquet(str(folder))
    for i in draw_batches(40, 0.2, seed=0)[-1]:
        (folder / f"part {i:02}.parquet").unlink()
    check_estimate(ESTIMATOR.fit(df))
    with pytest.raises(Exception, match=r"FILE_NOT_EXIST|FileNotFound"):
        df.collect()


def test_undrawn_partitions_of_a_sorted_frame_are_not_computed(spark):
    rows = spark.sparkContext.parallelize(X.tolist(), 25)
    df, seen = watched(spark.createDataFrame(rows, "a double, b double, c double"))
    model = ESTIMATOR.fit(df)
    check_estimate(model)
    assert seen.value == model.summary.rowsRead == round(model.summary.shareRead * len(X))


@pytest.mark.parametrize("full", [{0}, {1, 2}])
def test_batches_may_lie_partly_in_files_and_partly_in_sparks_cache(spark, monkeypatch, full):
    def unless_full(**options):
        if next(reads) in full:
            raise OSError("No space left on device")
        return TemporaryDirectory(**options)

    reads = count()
    monkeypatch.setattr("spark_fcm.spark.spool.TemporaryDirectory", unless_full)
    rows = spark.sparkContext.parallelize(X.tolist(), 25)
    df = spark.createDataFrame(rows, "a double, b double, c double")
    check_estimate(ESTIMATOR.copy().setSampleSize(2000).fit(df))
    assert next(reads) >= 2


def test_a_stored_metadata_column_is_not_taken_for_the_rows_file(spark, tmp_path):
    elsewhere = F.struct(F.lit("file:/source").alias("file_path"))
    rows = frame(spark, X).withColumn("_metadata", elsewhere)
    rows.repartition(10).write.parquet(str(tmp_path / "t"))
    df = spark.read.parquet(str(tmp_path / "t"))
    assert ESTIMATOR.fit(df).summary.numRows == pytest.approx(len(X), rel=0.01)


def test_an_input_in_one_piece_is_read_whole(spark):
    model = ESTIMATOR.fit(frame(spark, X).coalesce(1))
    assert (model.summary.estimated, model.summary.rowsRead) == (False, len(X))
    assert_close(model.summary.trainingCost, BEST, 1e-6 * BEST)


@pytest.fixture(scope="module")
def files(spark, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("batches") / "t")
    spark.range(40, numPartitions=2).selectExpr("id", "id % 2 `p q`").write.parquet(
        path, partitionBy="p q"
    )
    return spark.read.parquet(path)


@pytest.mark.parametrize(
    "derive",
    [
        lambda df: df,
        lambda df: df.where("`p q` = 1").select("id"),
        lambda df: df.union(df),
        lambda df: df.groupBy("id").count(),
        lambda df: df.join(
            df.sparkSession.range(30, 50).toDF("n"), df.id == F.col("n"), "full"
        ).select(F.coalesce("id", "n").alias("id")),
    ],
    ids=["plain", "filtered", "union", "aggregated", "outer join"],
)
def test_the_batches_together_hold_every_row_once(files, derive, monkeypatch):
    df, logged = derive(files), []
    monkeypatch.setattr(logging.Logger, "handle", lambda _, record: logged.append(record))
    drawn = list(batches(df, Columns.of(df, ["id"]), 0.5, seed=0))
    found = [row.id for batch, _ in drawn for row in batch.collect()]
    assert sorted(found) == sorted(row.id for row in df.collect())
    assert drawn[-1][1] == 1
    assert not [record for record in logged if record.levelno >= logging.ERROR]
