import numpy as np
import pytest
import reference
from ml.frames import EXACT, NAMES, SOLVED, X, frame
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.sql import functions as F
from sklearn.metrics import calinski_harabasz_score, silhouette_samples

from spark_fcm import FuzzyClusteringEvaluator, FuzzyCMeans
from spark_fcm.core.errors import DataError


def by_definition(x, u, m=2.0):
    n, k = u.shape
    pull = u**m
    centers = pull.T @ x / pull.sum(axis=0)[:, None]
    cost = (pull * reference.distances(x, centers)).sum()
    closest = reference.distances(centers, centers)[np.triu_indices(k, 1)].min()
    from_mean = ((centers - x.mean(axis=0)) ** 2).sum(axis=1)
    labels, lead = u.argmax(axis=1), np.diff(np.sort(u)[:, -2:])[:, 0]
    silhouettes = silhouette_samples(x, labels, metric="sqeuclidean")
    return {
        "partition_coefficient": (u**2).sum() / n,
        "modified_partition_coefficient": (k * (u**2).sum() / n - 1) / (k - 1),
        "partition_entropy": -(u * np.log(u)).sum() / n,
        "xie_beni": cost / (n * closest),
        "kwon": (cost + from_mean.mean()) / closest,
        "fukuyama_sugeno": cost - pull.sum(axis=0) @ from_mean,
        "fuzzy_silhouette": lead @ silhouettes / lead.sum(),
        "calinski_harabasz": calinski_harabasz_score(x, labels),
    }


def test_the_summary_and_the_evaluator_give_the_defined_values(blobs, model):
    expected = pytest.approx(by_definition(X, reference.memberships(X, SOLVED)), rel=1e-6)
    assert model.summary.indices == expected
    unscored = blobs.limit(2).withColumns(dict.fromkeys(NAMES, F.lit(None)))
    assert FuzzyClusteringEvaluator().indices(model.transform(blobs.union(unscored))) == expected


def test_the_models_scaling_and_m_need_no_params(blobs):
    scored = FuzzyCMeans(**{**EXACT, "m": 1.5}, standardize=True).fit(blobs).transform(blobs)
    u = np.array([row.membership for row in scored.collect()])
    expected = by_definition(X / X.std(axis=0), u, 1.5)["xie_beni"]
    evaluator = FuzzyClusteringEvaluator(metricName="xie_beni")
    assert evaluator.evaluate(scored) == pytest.approx(expected)
    assert not evaluator.isLargerBetter()


def test_weighted_memberships_from_elsewhere(spark):
    u, w = reference.memberships(X, X[:4] + 1, 3), 1 + np.arange(len(X)) % 3
    df = frame(spark, u=u.tolist(), w=w)
    evaluator = FuzzyClusteringEvaluator(featuresCols=NAMES, membershipCol="u", weightCol="w", m=3)
    expected = by_definition(np.repeat(X, w, axis=0), np.repeat(u, w, axis=0), 3)
    assert evaluator.indices(df) == pytest.approx(expected)


def test_what_cannot_be_evaluated_is_refused_or_ranks_last(blobs, model):
    evaluator = FuzzyClusteringEvaluator()
    with pytest.raises(DataError, match="no column 'membership'"):
        evaluator.evaluate(blobs)
    with pytest.raises(DataError, match="no rows"):
        evaluator.evaluate(model.transform(blobs.limit(0)))
    with pytest.raises(DataError, match="'prediction' must hold each row's array of memberships"):
        evaluator.evaluate(model.transform(blobs), {evaluator.membershipCol: "prediction"})
    one_cluster = model.transform(blobs).where("prediction = 0")
    assert evaluator.setMetricName("calinski_harabasz").evaluate(one_cluster) == -np.inf


def test_cross_validation_picks_k_and_is_saved(blobs, tmp_path):
    estimator = FuzzyCMeans(featuresCols=NAMES, m=2)
    CrossValidator(
        estimator=estimator,
        estimatorParamMaps=ParamGridBuilder().addGrid(estimator.k, [5, 3]).build(),
        evaluator=FuzzyClusteringEvaluator(metricName="xie_beni"),
        numFolds=2,
        seed=0,
    ).save(str(tmp_path / "search"))
    found = CrossValidator.load(str(tmp_path / "search")).setParallelism(2).fit(blobs)
    found.save(str(tmp_path / "found"))

    loaded = CrossValidatorModel.load(str(tmp_path / "found"))
    assert (loaded.bestModel.getK(), loaded.bestModel.id) == (3, found.bestModel.id)
    assert loaded.avgMetrics[1] < loaded.avgMetrics[0]
    expected = by_definition(X, reference.memberships(X, SOLVED))["xie_beni"]
    assert loaded.getEvaluator().evaluate(loaded.transform(blobs)) == pytest.approx(expected, 1e-4)
