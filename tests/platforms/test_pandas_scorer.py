"""Scoring through pandas_udf, as on every Spark before 4.1."""

import numpy as np
import pytest
import reference
from platforms.tables import X, fitted_stage
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import functions as F
from pyspark.sql import types as T

ROWS = np.array([[1.5, 0, -2, 0], [6, 1, 4, -2], [0, 0, 0, 0]])
GAPPY = [1.0, None, 3.0, None]


@pytest.fixture(autouse=True)
def _without_arrow_udf(monkeypatch):
    monkeypatch.delattr(F, "arrow_udf", raising=False)


@pytest.fixture(scope="module")
def model():
    return fitted_stage(X[:300]).setParams(anomalyCol="anomaly")


def check(model, scored, rows):
    """`rows` has None for a row that can't be scored."""
    assert "EvalPython" in scored._jdf.queryExecution().executedPlan().toString()
    for row, got in zip(rows, scored.collect(), strict=True):
        if row is None:
            assert (got.prediction, got.membership, got.anomaly) == (None, None, None)
        else:
            [u] = reference.memberships(np.array([row], float), np.array(model.clusterCenters()))
            np.testing.assert_allclose(got.membership, u)
            assert got.prediction == u.argmax()


def test_columns_of_numbers(spark, model):
    rows = [*ROWS.tolist(), GAPPY, [None] * 4]
    df = spark.createDataFrame(rows, "a double, b double, c double, d double")
    scored = model.transform(df.withColumn("b", F.col("b").cast("decimal(4, 1)")))
    assert dict(scored.dtypes)["membership"] == "array<double>"
    check(model, scored, [*rows[:-1], None])


@pytest.mark.parametrize("kind", ["double", "float"])
def test_arrays(spark, model, kind):
    rows = [None, None, None, None, *ROWS.tolist(), GAPPY]  # the first task gets only nulls
    df = spark.createDataFrame([(row,) for row in rows], f"v array<{kind}>")
    check(model, model.copy().setFeaturesCol("v").transform(df), rows)


def test_dense_and_sparse_vectors(spark, model):
    dense = [Vectors.dense(row) for row in ROWS]
    sparse = [Vectors.sparse(4, [0, 2], [1.5, -2]), None, Vectors.sparse(4, [], [])]
    df = spark.createDataFrame([(v,) for v in dense + sparse], T.StructType().add("v", VectorUDT()))
    expected = [*ROWS, ROWS[0], None, ROWS[2]]
    check(model, model.copy().setFeaturesCol("v").transform(df), expected)


def test_numbers_beside_an_array(spark, model):
    rows = [(row[0], row[1:3], row[3]) for row in ROWS.tolist()]
    df = spark.createDataFrame(rows, "`a.b` double, v array<double>, d double")
    check(model, model.copy().setFeaturesCols(["a.b", "v", "d"]).transform(df), ROWS)
