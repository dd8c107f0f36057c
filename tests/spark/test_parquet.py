"""PyArrow gives the rows that Spark would give, or leaves the input to Spark."""

import shutil
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from ml.frames import cached
from numpy.testing import assert_allclose, assert_array_equal
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_fcm import DataError, FuzzyCMeans
from spark_fcm.spark import feeds, parquet, plans, spool
from spark_fcm.spark.columns import Columns

pytestmark = pytest.mark.skipif(not parquet.CHECKS_PAGES, reason="Spark reads for this PyArrow")
X = reference.blobs(600, 2, 3, spread=2)[0]
TABLE = pa.table({"a": X[:, 0], "b": X[:, 1], "id": np.arange(len(X))})


def write(path, table=TABLE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
    return str(path)


def reader_of(df, features=("a", "b"), weight=None):
    """Who read the rows, having checked them against those that `collect` gives."""
    columns, used = Columns.of(df, features, weight).probed(df), []

    def stacked(blocks):
        return {"rows": [np.column_stack([rows.x, rows.weights]) for _, rows in blocks]}

    def work(feed):
        used.append("pyarrow" if isinstance(feed.decode, parquet.Reader) else "spark")
        return feeds.accepted(feeds.merging.collect(feed.partials(stacked)))

    found = np.vstack(
        feeds.fed(work, df, columns, plans.is_plain_parquet(df, columns.stored))["rows"]
    )
    rows = [
        [*(row[name] for name in features), row[weight] if weight else 1] for row in df.collect()
    ]
    expected = [np.hstack([np.array(cell, float) for cell in row]) for row in rows]
    assert_array_equal(*(np.array(x)[np.lexsort(np.transpose(x))] for x in (found, expected)))
    return used[-1]


def test_every_type_of_number_with_its_nulls(spark, tmp_path):
    types = ["bool", "int8", "int16", "int32", "float32", "float64"]
    cells = {kind: pa.array([1, None, 0, 1]).cast(kind) for kind in types}
    cells |= {"x.y `z`": pa.array([2**62 + 1, -1, None, 5]), "w": pa.array([1, 2, 3, 4], "int16")}
    df = spark.read.parquet(write(tmp_path / "100% é+%20" / "a b#.parquet", pa.table(cells)))
    assert reader_of(df, [*reversed(cells)], "w") == "pyarrow"


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.int64()), pa.list_(pa.float64(), 2)], ids=str
)
def test_arrays_beside_numbers(spark, tmp_path, kind):
    table = pa.table({"list": pa.array([[1, 2], [3, None], [5, 6]], kind), "a": [7, 8, 9]})
    df = spark.read.parquet(write(tmp_path / "t", table))
    assert reader_of(df, ["list", "a"]) == "pyarrow"


@pytest.mark.parametrize("last", [Vectors.dense(5, 0), Vectors.sparse(2, {1: 5}), None], ids=str)
def test_dense_vectors_but_not_sparse_ones(spark, tmp_path, last):
    rows, schema = [[Vectors.dense(1, 2)], [Vectors.dense(3, 4)], [last]], T.StructType()
    spark.createDataFrame(rows, schema.add("v", VectorUDT())).write.parquet(str(tmp_path / "t"))
    df = spark.read.parquet(str(tmp_path / "t"))
    if last is None:
        summary = FuzzyCMeans(featuresCol="v").fit(df).summary
        assert (summary.centers, summary.row_counts["empty"]) == ([[1, 2], [3, 4]], 1)
    else:
        assert reader_of(df, ["v"]) == ("spark" if hasattr(last, "indices") else "pyarrow")


@pytest.mark.parametrize(("rows", "vectorized"), [(70, True), (5000, False), (9000, True)])
def test_a_file_is_split_between_tasks(spark, tmp_path, rows, vectorized):
    own = spark.newSession()
    own.conf.set("spark.sql.parquet.enableVectorizedReader", vectorized)
    own.conf.set("spark.sql.files.maxPartitionBytes", 100_000)
    table = pa.table({name: np.random.default_rng(ord(name)).random(30_000) for name in "ab"})
    df = own.read.parquet(write(tmp_path / "t", table, row_group_size=rows, compression="zstd"))
    assert df.rdd.getNumPartitions() > 3
    assert reader_of(df) == "pyarrow"


def keys(df):
    """Unique, so that Spark drops a left join from which nothing is selected."""
    return df.selectExpr("id AS key").distinct()


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """A partitioned table, among files that Spark lists but does not read."""
    folder = tmp_path_factory.mktemp("days")
    for day in range(3):
        write(folder / f"day={day}" / "part.parquet", TABLE[200 * day : 200 * day + 200])
    write(folder / "day=0" / "none.parquet", TABLE[:0])
    write(folder / "stray.parquet", TABLE[:50])
    shutil.copy(folder / "stray.parquet", folder / "day=1" / "_metadata")
    return str(folder)


@pytest.mark.parametrize(
    ("derive", "reader"),
    [
        (lambda df: df, "pyarrow"),
        (lambda df: df.select("b", "a"), "pyarrow"),
        (lambda df: df.withColumn("c", F.rand(0)), "pyarrow"),
        (lambda df: df.where("day > 0"), "pyarrow"),
        (lambda df: df.where("id > 7"), "spark"),
        (lambda df: df.withColumn("a", F.col("a") * 2), "spark"),
        (lambda df: df.selectExpr("a AS b", "b AS a"), "spark"),
        (lambda df: df.drop("a").withColumnRenamed("day", "a"), "spark"),
        (lambda df: df.sample(0.5, 1), "spark"),
        (lambda df: df.orderBy("id").limit(9), "spark"),
        (lambda df: df.union(df), "spark"),
        (lambda df: df.fillna(0), "spark"),
        (lambda df: df.join(keys(df), F.col("id") == F.col("key"), "left"), "spark"),
    ],
)
def test_only_a_scan_of_whole_files(spark, days, derive, reader):
    assert reader_of(derive(spark.read.parquet(days))) == reader


def test_a_file_that_is_named_twice_counts_twice(spark, tmp_path):
    path = write(tmp_path / "t")
    own = spark.newSession()
    own.conf.set("spark.sql.files.minPartitionNum", 1)
    assert {reader_of(each.read.parquet(path, path)) for each in (spark, own)} == {"pyarrow"}


def test_a_partitions_value_outranks_a_stored_one(spark, tmp_path):
    write(tmp_path / "id=7" / "t")
    assert reader_of(spark.read.parquet(str(tmp_path)), ["a", "id"]) == "spark"


def test_a_cached_frame_outlives_its_file(spark, tmp_path):
    df = spark.read.parquet(write(tmp_path / "t")).cache()
    df.count()
    write(tmp_path / "t", TABLE[:9])
    try:
        assert reader_of(df) == "spark"
    finally:
        df.unpersist()


def test_a_stored_metadata_column_does_not_name_the_rows_file(spark, tmp_path):
    source = spark.read.parquet(write(tmp_path / "source"))
    source.selectExpr("a + 1 AS a", "b", "_metadata").write.parquet(str(tmp_path / "copy"))
    df = spark.read.parquet(str(tmp_path / "copy"))
    assert reader_of(df) == "spark"
    reader_of(df.select("a", "b"))


def test_a_field_id_outranks_a_name(spark, tmp_path):
    def numbered(*ids):
        pairs = zip("ab", ids, strict=True)
        return T.StructType(
            [T.StructField(n, T.DoubleType(), True, {"parquet.field.id": i}) for n, i in pairs]
        )

    own = spark.newSession()
    own.conf.set("spark.sql.parquet.fieldId.read.enabled", "true")
    own.createDataFrame(X.tolist(), numbered(1, 2)).write.parquet(str(tmp_path / "t"))
    assert reader_of(own.read.schema(numbered(2, 1)).parquet(str(tmp_path / "t"))) == "spark"


@pytest.mark.parametrize(
    "odd", [TABLE.drop(["b"]), TABLE.rename_columns(["A", "B", "id"])], ids=["absent", "upper case"]
)
def test_one_odd_file_leaves_all_to_spark(spark, tmp_path, odd):
    write(tmp_path / "1")
    write(tmp_path / "2", odd)
    assert reader_of(spark.read.schema("a double, b double").parquet(str(tmp_path))) == "spark"


def test_a_file_that_spark_ignores_is_left_out(spark, tmp_path):
    write(tmp_path / "1")
    (tmp_path / "2").write_bytes(b"no Parquet")
    reader = spark.read.option("ignoreCorruptFiles", True)
    assert reader_of(reader.parquet(str(tmp_path))) == "pyarrow"


def test_hundreds_of_columns(spark, tmp_path):
    table = pa.table({f"x{i}": [i, 0.5] for i in range(300)})
    df = spark.read.parquet(write(tmp_path / "t", table))
    assert reader_of(df, df.columns) == "pyarrow"


def test_decimals_are_for_spark(spark, tmp_path):
    table = pa.table({"a": [Decimal("0.10"), Decimal("2.35")], "b": [1, 2]})
    assert reader_of(spark.read.parquet(write(tmp_path / "t", table))) == "spark"


def test_a_flipped_bit_is_an_error(spark, tmp_path):
    frame = spark.createDataFrame(X.tolist(), "a double, b double").coalesce(1)
    frame.write.parquet(str(tmp_path / "t"), compression="none")
    [path] = (tmp_path / "t").glob("*.parquet")
    content = bytearray(path.read_bytes())
    content[content.index(X[300, 0].tobytes())] ^= 1
    path.write_bytes(content)
    with pytest.raises(Exception, match="Checksum"):
        FuzzyCMeans(featuresCols=["a", "b"]).fit(spark.read.parquet(str(tmp_path / "t")))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0.0] * 5000], "5,000 features"),
        ([[1.0], [1.0, 2.0]], "different lengths"),
        ([[1.0], [np.inf]], "infinite"),
    ],
)
def test_bad_rows_get_the_usual_errors(spark, tmp_path, rows, message):
    df = spark.read.parquet(write(tmp_path / "t", pa.table({"features": rows})))
    with pytest.raises(DataError, match=message):
        FuzzyCMeans().fit(df)


@pytest.mark.parametrize("on_cluster", [False, True])
@pytest.mark.parametrize("names", ["ab", "AB"], ids=["taken", "declined"])
def test_a_fit_takes_the_textbook_steps(spark, tmp_path, monkeypatch, on_cluster, names):
    if on_cluster:
        monkeypatch.setattr(spool, "shared_folder", lambda spark: None)
    write(tmp_path / "1", TABLE[:400])
    write(tmp_path / "2", TABLE[400:].rename_columns([*names, "id"]))
    df, before = (
        spark.read.schema("a double, b double, id long").parquet(str(tmp_path)),
        cached(spark),
    )
    start = X[:3] + 0.1
    estimator = FuzzyCMeans(k=3, m=2, featuresCols=["a", "b"], weightCol="id", solver="classic")
    model = estimator.setInitialCenters(start.tolist()).setMaxIter(2).fit(df)
    centers, _ = reference.solve(X, start, w=np.arange(600.0), steps=2)
    assert_allclose(model.clusterCenters(), centers, atol=1e-9)
    assert model.assess(df).cost == pytest.approx(reference.step(X, centers, w=np.arange(600.0))[1])
    assert cached(spark) == before
