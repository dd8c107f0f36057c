"""What holds for every variant on Spark: as a stage, in a Pipeline and from the job."""

import json
from pathlib import Path

import job_files
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from shapes import accuracy
from variant_cases import FEATURES, K, blobs, every_variant

from spark_fcm import MultiViewFuzzyCMeans, load_predictor
from spark_fcm.cli.main import main

ROOT = Path(__file__).parents[2]
X, LABELS = blobs(900)
X[::50, 1] = np.nan
WEIGHTS = 1.0 + np.arange(len(X)) % 4
TABLE = pd.DataFrame(X, columns=FEATURES).assign(w=WEIGHTS, row=range(len(X)))


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(TABLE).coalesce(2)


@every_variant
def test_a_saved_pipeline_equals_memory(case, frame, tmp_path):
    # The classic solver takes every step on the cluster, though the rows fit the driver.
    stage = case.estimator(solver="classic", maxIter=2, weightCol="w", anomalyCol="anomaly")
    expected = case.in_memory(solver="classic", max_iter=2).fit(X, sample_weight=WEIGHTS)
    Pipeline(stages=[stage]).fit(frame).save(str(tmp_path / "pipeline"))
    loaded = PipelineModel.load(str(tmp_path / "pipeline"))
    [model] = loaded.stages
    assert type(model).__name__ == f"{type(stage).__name__}Model"
    assert_allclose(model.clusterCenters(), expected.cluster_centers_, atol=1e-7)
    assert model.summary.trainingCost == pytest.approx(expected.objective_, rel=1e-6)

    scored = loaded.transform(frame).toPandas().sort_values("row")
    assert_allclose(np.stack(scored["membership"]), expected.predict_proba(X), atol=1e-7)
    assert_allclose(scored["anomaly"], expected.anomaly_score(X), atol=1e-7)
    [folder] = (tmp_path / "pipeline/stages").iterdir()
    assert_allclose(load_predictor(folder).predict_proba(TABLE), np.stack(scored["membership"]))


@every_variant
def test_the_job_fits_all_rows_from_a_config_file(case, spark, tmp_path):
    settings = {"algorithm": case.algorithm, "k": K, "sample_size": 400, **case.settings}
    if "view_cols" not in settings:
        settings["features"] = FEATURES
    lines = (f"{name} = {json.dumps(value)}" for name, value in settings.items())
    (tmp_path / "fit.toml").write_text("\n".join(lines))
    TABLE.to_parquet(tmp_path / "rows.parquet")
    words = [
        f"{tmp_path}/rows.parquet",
        f"--config={tmp_path}/fit.toml",
        f"--output={tmp_path}/out",
    ]
    assert main(["fit", *words]) == 0

    summary, scored = job_files.summary(tmp_path / "out"), job_files.memberships(tmp_path / "out")
    assert (summary["algorithm"], summary["converged"]) == (case.algorithm, True)
    assert 1 <= summary["num_passes"] <= 6
    assert accuracy(LABELS[scored["row"]], scored["prediction"]) > 0.99
    model = load_predictor(tmp_path / "out/model").fitted_
    assert case.settings.items() <= model.shape.items()
    assert summary["objective"] == pytest.approx(model.score(X, ("cost",)).values["cost"].sum())


@pytest.mark.parametrize("views", [["left", "right"], [["left"], ["c", "d"]]])
def test_a_view_may_be_a_vector_column(frame, views):
    stages = [
        VectorAssembler(inputCols=["a", "b"], outputCol="left", handleInvalid="keep"),
        VectorAssembler(inputCols=["c", "d"], outputCol="right"),
        MultiViewFuzzyCMeans(k=K, viewCols=views),
    ]
    model = Pipeline(stages=stages).fit(frame).stages[-1]
    assert model.summary.viewWeights == [0.5, 0.5]
    assert accuracy(LABELS, [model.predict(row) for row in X]) == 1


def test_the_example_config_runs(spark, tmp_path, capsys):
    config = ROOT / "conf/variants.toml"
    assert (
        main(["fit", f"{ROOT}/examples/iris.csv", f"--config={config}", f"--output={tmp_path}"])
        == 0
    )
    assert job_files.summary(tmp_path)["algorithm"] == "possibilistic"
    assert job_files.memberships(tmp_path)["anomaly"].between(0, 1).all()
    assert "Noise distance: " in capsys.readouterr().out
