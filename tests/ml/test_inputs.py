"""Every form that features come in, and rows that are dirty or past the limits."""

import numpy as np
import pytest
import reference
from ml.frames import CENTERS, EXACT, NAMES, SOLVED, X, assert_close, cached, collected, frame
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

from spark_fcm import FuzzyCMeans
from spark_fcm.core.errors import DataError

BY_DEFAULT = {**EXACT, "featuresCols": None}
GAPPY = X.copy()
GAPPY[::5, 0] = GAPPY[::7, 2] = GAPPY[1] = np.nan
ANY, ALL = (~np.isnan(GAPPY)).any(axis=1), (~np.isnan(GAPPY)).all(axis=1)


def check(df, x, **params):
    """Fit and score, against the textbook on the same rows."""
    start = x[:3] + 0.1
    model = FuzzyCMeans(**{**BY_DEFAULT, "initialCenters": start, **params}).fit(df)
    centers = np.array(model.clusterCenters())
    assert_close(centers, reference.solve(x, centers)[0], 1e-5)
    assert model.summary.trainingCost == pytest.approx(reference.step(x, centers)[1], rel=1e-9)
    assert_close(collected(model.transform(df)), reference.memberships(x, centers), 1e-9)
    return model


def test_an_array_and_a_dense_vector(blobs):
    check(blobs.select(F.array(*NAMES).alias("features")), X)
    check(blobs.select(array_to_vector(F.array(*NAMES)).alias("v")), X, featuresCol="v")


def test_sparse_and_dense_vectors_in_one_column(spark):
    x = np.hstack([X, X[::-1]]) * (np.random.default_rng(0).random((len(X), 6)) < 0.4)
    df = VectorAssembler(inputCols=list("abcdef"), outputCol="features").transform(
        frame(spark, x, list("abcdef"))
    )
    assert len({type(row.features) for row in df.collect()}) == 2
    check(df, x, initialCenters=None, k=3)


def test_columns_of_every_type_and_name(spark):
    whole = np.round(X * 4)
    kinds = {
        "a.b": ("tinyint", whole[:, 0]),
        "with space": ("smallint", whole[:, 1]),
        "`tick`": ("int", whole[:, 2]),
        "金额 (元)": ("bigint", whole[:, 0] * 2),
        "${x}": ("float", whole[:, 1] / 8),
        "it's, [0]": ("decimal(20, 2)", whole[:, 2] / 4),
        "select": ("boolean", whole[:, 0] > 0),
        "constant": ("double", np.full(len(X), 7)),
    }
    x = np.column_stack([values for _, values in kinds.values()]).astype(float)
    casts = [f"cast(c{i} as {kind})" for i, (kind, _) in enumerate(kinds.values())]
    df = frame(spark, x, [f"c{i}" for i in range(8)]).selectExpr(*casts).toDF(*kinds)
    model = check(df, x, featuresCols=list(kinds))
    assert model.summary.features == list(kinds)


def test_numbers_arrays_and_vectors_together(blobs):
    df = blobs.select(
        "a",
        F.array("b", "c").cast("array<float>").alias("f.32"),
        array_to_vector(F.array("a")).alias("v"),
        F.array(F.floor("b")).alias("i"),
    )
    x = np.column_stack([X[:, 0], X[:, 1:].astype("f4"), X[:, 0], np.floor(X[:, 1])])
    model = check(df, x, featuresCols=["A", "f.32", "v", "i"])
    assert model.summary.features == ["a", "f.32[0]", "f.32[1]", "v[0]", "i[0]"]


def test_a_single_feature(blobs):
    check(blobs, X[:, :1], featuresCol="a")


@pytest.fixture(scope="module")
def gappy(spark):
    """Column a has nulls, and column c has NaN."""
    return frame(spark, GAPPY).withColumns(
        {"a": F.nanvl("a", F.lit(None)), "c": F.coalesce("c", F.lit(np.nan))}
    )


@pytest.mark.parametrize(
    ("rule", "used", "sample"), [("keep", ANY, None), ("keep", ANY, 400), ("skip", ALL, None)]
)
def test_rows_with_missing_cells_are_used_or_counted(gappy, rule, used, sample):
    model = FuzzyCMeans(**{**EXACT, "tol": 1e-10}, handleInvalid=rule, sampleSize=sample).fit(gappy)
    centers = np.array(model.clusterCenters())
    assert_close(centers, reference.solve(GAPPY[used], CENTERS)[0], 1e-4)
    counts = model.summary.rowCounts
    assert (model.summary.numRows, counts["empty"]) == (used.sum(), 1)
    assert counts["incomplete" if rule == "keep" else "skipped"] == (ANY & ~ALL).sum()

    rows = model.transform(gappy).collect()
    assert [row.prediction is not None for row in rows] == used.tolist()
    shares = [row.membership for row in rows if row.membership is not None]
    assert_close(shares, reference.memberships(GAPPY[used], centers), 1e-9)


def test_null_arrays_and_vectors_even_a_whole_partition_of_them(spark, blobs):
    nulls = spark.range(2, numPartitions=1).select(F.lit(None).cast("array<double>"))
    arrays = blobs.select(F.array(*NAMES).alias("features")).union(nulls)
    vectors = spark.createDataFrame([(Vectors.dense(row),) for row in X], ["features"])
    vectors = vectors.union(spark.createDataFrame([(None,)] * 2, vectors.schema))
    for df in (arrays, vectors):
        model = FuzzyCMeans(**BY_DEFAULT).fit(df)
        assert_close(model.clusterCenters(), SOLVED)
        assert model.summary.rowCounts["empty"] == 2
        rows = model.transform(df).collect()
        assert [row[1:] for row in rows[-2:]] == [(None, None)] * 2
        assert rows[0].prediction == reference.distances(X[:1], SOLVED).argmin()


@pytest.mark.parametrize(
    ("columns", "params", "message"),
    [
        (["if(id = 7, double('-inf'), b) b"], {}, "Column 'b' holds an infinite value"),
        (["if(id = 7, null, b) b"], {"handleInvalid": "error"}, "Column 'b' has a null or NaN"),
        (["a", "double(null) b"], {}, "No row has a value in 'b'"),
        (["array_repeat(a, if(id = 7, 3, 2)) v"], {}, "'v' .* different lengths: 2 and 3"),
        (["array_repeat(a, if(id < 300, 2, 3)) v"], {}, "'v' .* lengths: 2 and 3"),
        (["id % 2 a"], {"k": 3}, "k is 3, but the input has only 2 distinct rows"),
        (["id % 2 a"], {"k": 3, "sampleSize": 20}, "only 2 distinct rows"),
        (["a"], {"k": 601}, "k is 601, but the input has only 600 usable rows"),
        (["a", "id - 1 w"], {"weightCol": "w"}, "weight column 'w' holds a negative weight, -1"),
        (["a", "nullif(id, 7) w"], {"weightCol": "w"}, "weight column 'w' holds a null"),
        (["a", "0 w"], {"weightCol": "w"}, "no usable rows: 600 have a weight of zero"),
        (["a", "'1' w"], {"weightCol": "w"}, "weight column 'w' must be numeric, but is string"),
        (["string(a) s"], {}, "Column 's' is string"),
        (["a spend"], {"featuresCols": ["spent"]}, "no column 'spent'.*Did you mean 'spend'"),
        (["a"], {"featuresCols": None}, "no column 'features'.*featuresCols"),
        (["a", "b a"], {"featuresCols": ["a"]}, "2 columns are called 'a'"),
        (["array_repeat(a, 4097) v"], {}, "4,097 features, and the limit is 4,096"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_cache(spark, columns, params, message):
    rows = spark.range(600, numPartitions=2).selectExpr("id", "sin(id) a", "cos(id) b")
    df, before = rows.selectExpr(*columns), cached(spark)
    features = [name for name in dict.fromkeys(df.columns) if name != "w"]
    with pytest.raises(DataError, match=message) as caught:
        FuzzyCMeans(**{"featuresCols": features, **params}).fit(df)
    assert "\n" not in str(caught.value)
    assert cached(spark) == before


def test_an_empty_table(blobs, model):
    for df in (blobs.limit(0), blobs.where(F.rand() > 1 + F.col("id"))):
        with pytest.raises(DataError, match="The input is empty"):
            FuzzyCMeans(featuresCols=NAMES).fit(df)
        assert model.transform(df).collect() == []


def test_a_wide_sparse_vector_is_refused_before_it_is_made_dense(spark):
    one = spark.createDataFrame([(Vectors.sparse(50_000, [7], [1.0]),)], ["features"])
    endless = spark.range(10**9, numPartitions=2).crossJoin(F.broadcast(one))
    with pytest.raises(DataError, match=r"50,000 features, and the limit is 4,096.*PCA"):
        FuzzyCMeans().fit(endless)


def test_the_widest_input_fits(spark):
    df = spark.range(20).selectExpr("array_repeat(id % 2 + id / 1000, 4096) features")
    centers = FuzzyCMeans(m=2).fit(df).clusterCenters()
    assert_close(centers, np.repeat([[0.009], [1.01]], 4096, axis=1), 1e-5)


def test_bad_rows_at_scoring_name_the_counts_or_the_column(blobs, model):
    counts = "fitted on 3 features, but the input has 2"
    with pytest.raises(DataError, match=counts):
        model.transform(blobs, {model.featuresCols: ["a", "b"]})
    with pytest.raises(DataError, match=counts):
        model.predict([1, 2])
    with pytest.raises(DataError, match="no column 'c'"):
        model.transform(blobs.drop("c"))
    with pytest.raises(Exception, match=counts):  # only the rows show an array's width
        model.copy().setFeaturesCol("v").transform(blobs.selectExpr("array(a, b) v")).collect()
    with pytest.raises(Exception, match="Column 'b' holds an infinite value"):
        model.transform(blobs.withColumn("b", F.lit(np.inf))).collect()
