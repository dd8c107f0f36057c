"""Fits that go on from a model or from a checkpoint."""

import itertools

import pytest
import reference
from ml.frames import CENTERS, EXACT, NAMES, X, assert_close, frame

from spark_fcm import FuzzyCMeans
from spark_fcm.core.errors import DataError, ModelError, SettingsError
from spark_fcm.spark.dataset import SparkDataset


@pytest.fixture(scope="module")
def yesterday(blobs):
    """Its numbering is not the canonical one, and it has its own m and scaling."""
    order = CENTERS[CENTERS.sum(axis=1).argsort()[::-1]]
    return FuzzyCMeans(**{**EXACT, "m": 1.6, "initialCenters": order}, standardize=True).fit(blobs)


def test_a_warm_start_keeps_k_m_scaling_and_numbering(spark, yesterday, tmp_path):
    x, spread = X * [1.2, 1, 1] + 0.3, X.std(axis=0)
    start = yesterday.clusterCenters() / spread
    expected = reference.solve(x / spread, start, 1.6)[0] * spread
    today = frame(spark, x).select(*reversed(NAMES))

    yesterday.save(str(tmp_path / "model"))
    by_path = FuzzyCMeans(warmStart=tmp_path / "model", sampleSize=400).fit(today)
    assert_close(by_path.clusterCenters(), expected, 1e-2)
    assert (by_path.getK(), by_path.getM(), by_path.getFeaturesCols()) == (3, 1.6, NAMES)
    assert by_path.getStandardize() is True
    cold = FuzzyCMeans(k=3, m=1.6, featuresCols=NAMES, standardize=True, sampleSize=400).fit(today)
    assert by_path.summary.numIter <= cold.summary.numIter

    FuzzyCMeans(warmStart=yesterday).save(str(tmp_path / "estimator"))
    by_model = FuzzyCMeans.load(str(tmp_path / "estimator")).fit(today)
    assert_close(by_model.clusterCenters(), expected, 1e-5)


def test_a_warm_start_refuses_what_contradicts_its_model(blobs, yesterday):
    with pytest.raises(SettingsError, match="k is 4, but the warmStart model has 3"):
        FuzzyCMeans(warmStart=yesterday, k=4).fit(blobs)
    with pytest.raises(DataError, match="fitted on 'a', 'b', 'c', but the features are now"):
        FuzzyCMeans(warmStart=yesterday, featuresCols=["a", "b", "id"]).fit(blobs)
    with pytest.raises(DataError, match="but the columns are 'a', 'b', 'id'"):
        FuzzyCMeans(warmStart=yesterday).fit(blobs.drop("c"))


def test_a_killed_fit_resumes_but_not_on_other_data_or_settings(blobs, tmp_path, monkeypatch):
    passes, reduce = itertools.count(1), SparkDataset.reduce

    def killed_in_the_third(*args, **kwargs):
        if next(passes) == 3:
            raise MemoryError
        return reduce(*args, **kwargs)

    monkeypatch.setattr(SparkDataset, "reduce", killed_in_the_third)
    start = X[:3] + 0.5
    params = {**EXACT, "initialCenters": start, "solver": "classic", "maxIter": 4}
    estimator = FuzzyCMeans(**params, checkpointDir=tmp_path)
    with pytest.raises(MemoryError):
        estimator.fit(blobs)

    with pytest.raises(ModelError, match="other data"):
        estimator.fit(blobs.where("id > 0"))
    with pytest.raises(ModelError, match=r"other settings \('m'\)"):
        estimator.fit(blobs, {estimator.m: 3})

    resumed = estimator.fit(blobs.repartition(3))
    assert_close(resumed.clusterCenters(), reference.solve(X, start, steps=4)[0], 1e-9)
    assert resumed.summary.numIter == 4
    undisturbed = estimator.fit(blobs)
    assert resumed.summary.numPasses == undisturbed.summary.numPasses - 2
