"""The estimator and the model as stages of pyspark.ml."""

import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import reference
from chispa import assert_df_equality
from ml.frames import CENTERS, EXACT, NAMES, SOLVED, X, assert_close, collected, watched
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

from spark_fcm import FuzzyCMeans, FuzzyCMeansModel, KernelFuzzyCMeansModel
from spark_fcm.core.errors import ModelError, SettingsError

SHARES = reference.memberships(X, SOLVED)


def test_params_have_defaults_accessors_and_explanations():
    estimator = FuzzyCMeans(k=np.int64(4)).setTol(1e-3)
    assert (estimator.getK(), estimator.getTol(), estimator.getM()) == (4, 1e-3, "auto")
    assert (estimator.getSeed(), estimator.getMaxIter()) == (0, 100)
    lines = dict(line.split(": ", 1) for line in estimator.explainParams().splitlines())
    assert lines["k"].endswith("(default: 2, current: 4)")
    assert {"featuresCols", "weightCol", "miniBatchFraction"} < lines.keys()
    assert "bandwidth" not in lines
    assert estimator.setK(None).getK() == 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"m": 1}, "m must be a number above 1"),
        ({"k": 1001}, "k must be a whole number from 2 to 1,000, but is 1001"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"solver": "fast"}, "'accelerated' or 'classic'"),
        ({"maxiter": 3}, "Did you mean 'maxIter'"),
    ],
)
def test_a_bad_param_is_refused_when_it_is_set(params, message):
    with pytest.raises(SettingsError, match=message):
        FuzzyCMeans(**params)


def test_a_copy_is_independent():
    estimator = FuzzyCMeans(k=3, seed=5)
    copy = estimator.copy({estimator.k: 4}).setSeed(6)
    assert (copy.getK(), copy.getSeed(), copy.uid) == (4, 6, estimator.uid)
    assert (estimator.getK(), estimator.getSeed()) == (3, 5)
    assert pickle.loads(pickle.dumps(copy)).getK() == 4
    with pytest.raises(SettingsError, match="k must be"):
        estimator.copy({estimator.k: 0})


def test_param_maps_reach_the_fit_and_the_model(blobs):
    estimator = FuzzyCMeans(featuresCols=NAMES)
    models = estimator.fit(blobs, [{estimator.k: 2}, {estimator.k: 3, estimator.m: 1.5}])
    assert [(len(m.clusterCenters()), m.getM()) for m in models] == [(2, 2), (3, 1.5)]
    renamed = models[1].transform(blobs, {estimator.predictionCol: "label"})
    assert renamed.columns[-2:] == ["label", "membership"]
    assert models[1].getPredictionCol() == "prediction"


def test_one_way_to_name_the_features_replaces_the_other(blobs, model):
    with pytest.raises(SettingsError, match="not both"):
        FuzzyCMeans(featuresCol="a", featuresCols=NAMES).fit(blobs)
    df = blobs.select(F.array(*NAMES).alias("v"))
    assert_close(collected(model.transform(df, {model.featuresCol: "v"})), SHARES)
    assert model.getFeaturesCols() == NAMES


def test_transform_adds_the_textbook_values_and_keeps_every_column(blobs, model):
    df = blobs.select("*", F.lit("007").alias("a.b `c`"), F.struct("id").alias("nested"))
    scored = model.copy().setDistanceCol("d.1").transform(df)
    assert scored.dtypes[len(df.columns) :] == [
        ("prediction", "int"),
        ("membership", "array<double>"),
        ("d.1", "double"),
    ]
    assert_df_equality(scored.drop("prediction", "membership", "d.1"), df)
    rows = scored.collect()
    assert [row.prediction for row in rows] == SHARES.argmax(axis=1).tolist()
    assert_close([row.membership for row in rows], SHARES)
    assert_close([row["d.1"] ** 2 for row in rows], reference.distances(X, SOLVED).min(axis=1))
    with pytest.raises(SettingsError, match=r"'prediction' already exists.*predictionCol"):
        model.transform(scored)


def test_one_row_scores_as_in_a_frame(model):
    assert model.predict(Vectors.dense(X[0])) == model.predict(list(X[0])) == SHARES[0].argmax()
    assert_close(model.predictMembership(X[0]), SHARES[0])
    assert model.predictMembership(model.clusterCenters()[1]).tolist() == [0, 1, 0]
    assert model.predict([None] * 3) is None


def test_transform_is_lazy(blobs, model):
    df, seen = watched(blobs)
    scored = model.transform(df)
    assert seen.value == 0
    assert len(scored.collect()) == seen.value == len(X)


def test_transform_keeps_filter_and_column_pruning(spark, blobs, model, tmp_path):
    blobs.withColumn("unused", F.lit("text")).write.parquet(str(tmp_path / "t"))
    scored = model.transform(spark.read.parquet(str(tmp_path / "t")))

    def plan(df):
        return df._jdf.queryExecution().executedPlan().toString()

    some = plan(scored.where("id < 5").select("prediction", "membership"))
    assert "LessThan(id,5)" in some
    assert "unused" not in some
    assert some.count("EvalPython") == 1
    assert "EvalPython" not in plan(scored.select("id"))


def test_a_pipeline_is_saved_before_and_after_its_fit(blobs, tmp_path):
    stages = [
        VectorAssembler(inputCols=NAMES, outputCol="features"),
        FuzzyCMeans(initialCenters=CENTERS, m=2, membershipCol="u"),
    ]
    Pipeline(stages=stages).save(str(tmp_path / "pipeline"))
    Pipeline.load(str(tmp_path / "pipeline")).fit(blobs).save(str(tmp_path / "fitted"))
    fitted = PipelineModel.load(str(tmp_path / "fitted"))
    assert_close(collected(fitted.transform(blobs), "u"), SHARES, 1e-5)


def test_a_saved_model_is_readable_data_that_loads_unchanged(blobs, model, tmp_path):
    path = str(tmp_path / "model")
    FuzzyCMeans(**EXACT).save(path)
    with pytest.raises(FileExistsError, match="overwrite"):
        model.save(path)
    model.write().overwrite().save(path)
    text = "".join(part.read_text() for part in (tmp_path / "model").rglob("part-*"))
    assert all(repr(value) in text for value in model.clusterCenters()[0].tolist())

    loaded = FuzzyCMeansModel.load(path)
    assert (loaded.uid, loaded.id, loaded.summary) == (model.uid, model.id, model.summary)
    assert loaded.explainParams() == model.explainParams()
    assert_df_equality(loaded.transform(blobs), model.transform(blobs))
    with pytest.raises(ModelError, match="holds a FuzzyCMeansModel, not a Kernel"):
        KernelFuzzyCMeansModel.load(path)


PROCESS = """
import json, os, sys
from pyspark.sql import SparkSession
from spark_fcm import FuzzyCMeans, FuzzyCMeansModel

spark = SparkSession.builder.master("local[2]").config(map={
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.driver.defaultJavaOptions": "-XX:TieredStopAtLevel=1",
}).getOrCreate()
df = spark.range(3000).selectExpr("randn(1) + 5 * (id % 3) a", "randn(2) b")
model = FuzzyCMeans(k=3, featuresCols=["a", "b"], sampleSize=1000, standardize=True).fit(df)
if not os.path.exists(sys.argv[1]):
    model.save(sys.argv[1])
    scorer = model
else:
    scorer = FuzzyCMeansModel.load(sys.argv[1])
print(json.dumps([model.id, model.summary.to_dict(), scorer.transform(df).take(50)]))
"""


@pytest.mark.jvm
def test_another_process_fits_the_same_model_and_loads_the_same_memberships(tmp_path):
    def run(hash_seed):
        command = [sys.executable, "-c", PROCESS, str(tmp_path / "model")]
        env = {**os.environ, "PYTHONHASHSEED": hash_seed}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    first, second = run("1"), run("2")
    assert len(first[2]) == 50
    assert first == second
