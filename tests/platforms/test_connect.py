"""The estimator on a real Spark Connect server, whose Python lacks this package."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyspark
import pytest
import reference
from platforms import tables
from platforms.tables import COST, DISTRIBUTED, X, assert_scores, assert_textbook
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import functions as F
from variant_cases import FEATURES, blobs, every_variant

from spark_fcm import (
    DataError,
    FuzzyClusteringEvaluator,
    FuzzyCMeans,
    load_predictor,
    select_k,
)
from spark_fcm.spark import merging, plans, scratch, tasks
from spark_fcm.spark.shipping import ship

needs_spark_4 = pytest.mark.skipif(pyspark.__version__ < "4", reason="not in Connect 3.5")


def clock():
    """A column that differs at every reading."""
    return F.expr("cast(reflect('java.lang.System', 'nanoTime') as double) % 1000")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tables.write(tmp_path_factory.mktemp("rows"))


@pytest.fixture
def df(connect, folder):
    return connect.read.parquet(folder)


@pytest.fixture
def calls(connect, monkeypatch):
    """How often each remote procedure is called from here on."""
    counts, stub = Counter(), connect.client._stub

    def counting(name, call):
        return lambda *args, **kwargs: counts.update([name]) or call(*args, **kwargs)

    for name in ("ExecutePlan", "AnalyzePlan", "Config"):
        monkeypatch.setattr(stub, name, counting(name, getattr(stub, name)))
    return counts


def test_the_server_lacks_the_package_and_is_sent_it(connect):
    def look(batches):
        import subprocess
        import sys

        import pyarrow as pa

        import spark_fcm

        alone = subprocess.run([sys.executable, "-Ic", "import spark_fcm"], capture_output=True)
        found = {"file": spark_fcm.__file__, "error": alone.stderr.decode()}
        yield pa.RecordBatch.from_pylist([found])

    ship(connect)
    found = connect.range(1, numPartitions=1).mapInArrow(look, "file string, error string").first()
    assert "No module named 'spark_fcm'" in found.error
    assert ".zip/spark_fcm/" in found.file


def test_fit_transform_and_evaluate(df):
    model = FuzzyCMeans(**DISTRIBUTED).fit(df)
    assert_textbook(model.clusterCenters())
    assert model.summary.trainingCost == pytest.approx(COST)
    scored = model.transform(df)
    assert_scores(scored, model)
    u = reference.memberships(X, tables.CENTERS)
    evaluator = FuzzyClusteringEvaluator(metricName="partition_coefficient")
    assert evaluator.evaluate(scored) == pytest.approx((u**2).sum() / len(X), abs=1e-4)


def test_a_fit_makes_one_query_for_each_pass(df, calls):
    model = FuzzyCMeans(**DISTRIBUTED).fit(df)
    assert calls["ExecutePlan"] <= model.summary.numPasses + 4  # two read; two keep a view
    if pyspark.__version__ >= "4":  # the 3.5 client asks for the schema in each pass
        assert calls["AnalyzePlan"] <= 7


def test_an_input_that_is_new_at_each_analysis_is_read_once(connect, df):
    noisy = df.withColumn("a", F.expr("a + rand() / 1e6") + clock() / 1e9)
    assert_textbook(FuzzyCMeans(**DISTRIBUTED).fit(noisy).clusterCenters())
    assert not connect.catalog.listTables()


def test_the_callers_cache_outlives_the_fit(df):
    cached = df.limit(100).cache()
    FuzzyCMeans(k=2, featuresCols=FEATURES).fit(cached)
    assert cached.storageLevel.useMemory
    cached.unpersist()


def test_a_server_on_this_machine_keeps_the_rows_in_files(nearby, folder):
    def spooled(*_):
        seen.append(len(list(Path(scratch.shared_folder(nearby)).glob("tmp*/*.rows"))))

    seen, estimator = [], FuzzyCMeans(**DISTRIBUTED, numPartitions=3)
    found = estimator.fit_among(nearby.read.parquet(folder), None, spooled)
    assert_textbook(found.best_model.clusterCenters())
    spooled()
    assert seen[0] > seen[1] == 0


def test_only_a_server_on_this_machine_is_asked_for_its_plans(nearby, folder, request):
    df = nearby.read.parquet(folder)
    assert [plans.is_plain_parquet(each, ["id"]) for each in (df, df.limit(5))] == [True, False]
    request.getfixturevalue("connect")
    assert not plans.is_plain_parquet(df, ["id"])


def test_a_join_that_the_optimizer_removes(nearby, folder):
    df = nearby.read.parquet(folder)
    counts = nearby.read.parquet(folder).selectExpr("id AS key").groupBy("key").count()
    joined = df.join(counts, df.id == counts.key, "left")
    assert_textbook(FuzzyCMeans(**DISTRIBUTED).fit(joined).clusterCenters())


def test_a_server_that_hides_its_settings_has_no_shared_folder(nearby, monkeypatch):
    monkeypatch.setattr(scratch, "_roots", {})
    monkeypatch.setattr(type(nearby.conf), "get", lambda *_: int("refused"))
    assert scratch.shared_folder(nearby) is None


def test_the_servers_cores_are_counted(connect):
    assert tasks.cores(connect) == 2


def test_profile(df):
    model = tables.fitted_stage()
    profile = model.profile(df.withColumn("side", F.expr("if(a > 0, 'east', 'west')")), ["side"])
    labels = reference.memberships(X, np.array(model.clusterCenters())).argmax(axis=1)
    np.testing.assert_array_equal(profile.sizes, np.bincount(labels))
    shares = profile.category_shares["side"]
    east = [(X[labels == j, 0] > 0).mean() for j in range(3)]
    np.testing.assert_allclose(shares.of_cluster[:, shares.values.index("east")], east)


def test_select_k(df):
    chosen = select_k(FuzzyCMeans(**DISTRIBUTED), df, [2, 3, 4])
    assert chosen.best_k == 3
    assert_textbook(chosen.best_model.clusterCenters())


def test_sums_merge_in_levels_when_the_driver_could_not_hold_them(df, monkeypatch):
    monkeypatch.setattr(merging, "MERGE_BYTES", 1)
    start = X[:3] + 0.1
    settings = {"solver": "classic", "maxIter": 2, "initialCenters": start, "numPartitions": 3}
    model = FuzzyCMeans(**DISTRIBUTED, **settings).fit(df)
    assert model.summary.numRows == len(X)
    assert model.summary.objectiveHistory[0] == pytest.approx(reference.step(X, start)[1])


def test_a_mini_batch_fit_leaves_files_unread(connect, tmp_path):
    x = blobs(40_000, spread=1.0)[0]
    df = connect.read.parquet(tables.write(tmp_path / "rows", x, files=20))
    model = FuzzyCMeans(k=3, featuresCols=FEATURES, miniBatchFraction=0.1).fit(df)
    assert model.summary.estimated
    assert model.summary.rowsRead <= len(x) / 2
    cost = reference.step(x, np.array(model.clusterCenters()))[1]
    assert cost == pytest.approx(reference.solve(x, x[:3] + 0.1, steps=30)[1], rel=0.005)


def test_bad_rows_are_named_plainly(df):
    spoilt = df.withColumn("c", F.when(F.col("id") != 7, F.col("c")))
    with pytest.raises(DataError, match="'c'") as raised:
        FuzzyCMeans(**DISTRIBUTED, handleInvalid="error").fit(spoilt)
    assert "\n" not in str(raised.value)


@needs_spark_4
def test_in_a_pipeline(df, tmp_path):
    from pyspark.ml.feature import VectorAssembler

    assembler = VectorAssembler(inputCols=FEATURES, outputCol="features")
    fitted = Pipeline(stages=[assembler, FuzzyCMeans(k=3, m=2.0)]).fit(df)
    assert_textbook(fitted.stages[-1].clusterCenters())
    for _ in range(2):
        fitted.write().overwrite().save(str(tmp_path / "pipeline"))
    assert_scores(PipelineModel.load(str(tmp_path / "pipeline")).transform(df), fitted.stages[-1])


def test_without_persist_each_pass_reads_the_input(serverless, df, calls):
    model = FuzzyCMeans(**DISTRIBUTED).fit(df)
    assert calls["ExecutePlan"] <= model.summary.numPasses + 5
    assert_textbook(model.clusterCenters())
    assert_scores(model.transform(df), model)


def test_without_persist_an_input_that_changes_is_refused(serverless, df):
    with pytest.raises(DataError, match="changed during the fit"):
        FuzzyCMeans(**DISTRIBUTED).fit(df.withColumn("a", clock()))


def test_without_persist_the_input_is_spilled_once(serverless, df, tmp_path, monkeypatch):
    monkeypatch.setenv("SPARKML_TEMP_DFS_PATH", str(tmp_path))
    # Every reading of this column differs, so the fit can succeed only from one copy.
    model = FuzzyCMeans(**DISTRIBUTED).fit(df.withColumn("a", F.col("a") + clock() / 1e9))
    assert_textbook(model.clusterCenters())
    assert not list(tmp_path.rglob("*.parquet"))


@every_variant
def test_every_variant(case, connect, tmp_path):
    x, labels = blobs(900)
    df = connect.read.parquet(tables.write(tmp_path / "rows", x, files=1))
    model = case.estimator(sampleSize=450, tol=1e-3).fit(df)
    model.save(str(tmp_path / "model"))
    u = tables.memberships(type(model).load(str(tmp_path / "model")).transform(df))
    np.testing.assert_allclose(u, load_predictor(tmp_path / "model").predict_proba(x), atol=1e-5)
    assert len(set(zip(labels, u.argmax(axis=1), strict=True))) == 3 == len(set(u.argmax(axis=1)))
