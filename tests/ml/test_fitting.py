"""The values that a fit reaches, against the textbook and scikit-fuzzy."""

import numpy as np
import pytest
import reference
import skfuzzy
from ml.frames import (
    CENTERS,
    COST,
    EXACT,
    NAMES,
    SOLVED,
    X,
    assert_close,
    collected,
    frame,
    watched,
)
from pyspark.sql import functions as F

from spark_fcm import FuzzyCMeans, select_k
from spark_fcm.core.errors import SettingsError

START = X[:3] + 0.5


def textbook(steps, m=2.0):
    """The centres from START on, and J at each but the last."""
    path, costs = [START], []
    for _ in range(steps):
        centers, cost = reference.step(X, path[-1], m)
        path.append(centers)
        costs.append(cost)
    return np.array(path), np.array(costs)


def classic(**params):
    return FuzzyCMeans(featuresCols=NAMES, solver="classic", initialCenters=START, **params)


def test_iris_with_the_default_settings(spark):
    iris = frame(spark, reference.IRIS, list("abcd"))
    model = FuzzyCMeans(k=3, featuresCols=iris.columns).fit(iris)
    assert_close(model.clusterCenters(), reference.IRIS_CENTERS, 1e-4)
    summary = model.summary
    assert (summary.k, summary.m, summary.numRows, summary.converged) == (3, 2, 150, True)
    assert summary.clusterSizes == [50, 60, 40]
    assert summary.trainingCost == pytest.approx(60.50571, abs=1e-5)


@pytest.mark.parametrize(
    ("partitions", "steps", "m"), [(1, 1, 2), (1, 5, 1.5), (3, 4, 2), (64, 2, 2)]
)
def test_classic_takes_the_textbook_steps(blobs, partitions, steps, m):
    df = blobs.repartition(partitions, F.col("id") % (2 if partitions == 3 else 100))
    filled = df.select(F.spark_partition_id()).distinct().count()
    assert filled < partitions or partitions == 1
    model = classic(m=m, maxIter=steps, tol=0, numPartitions=partitions).fit(df)

    path, costs = textbook(steps, m)
    history = model.summary.objectiveHistory
    np.testing.assert_allclose(history, costs, rtol=1e-11)
    assert (np.diff([*history, model.summary.trainingCost]) < 0).all()
    assert_close(model.clusterCenters(), path[-1], 1e-9)
    first = reference.memberships(X, START, m).T
    theirs, *_, taken, _ = skfuzzy.cmeans(X.T, 3, m, error=0, maxiter=steps, init=first)
    assert taken == steps
    assert_close(model.clusterCenters(), theirs, 1e-9)
    assert (model.summary.numIter, model.summary.converged) == (steps, False)
    assert any("converge" in warning for warning in model.summary.warnings)


def test_the_objective_rule_stops_when_j_falls_by_under_tol(blobs):
    costs = textbook(30)[1]
    expected = 2 + np.argmax(-np.diff(costs) <= 1e-2 * costs[1:])
    summary = classic(m=2, tol=1e-2).fit(blobs).summary
    assert (summary.numIter, summary.converged) == (expected, True)


def test_the_centers_rule_stops_when_no_centre_moves_by_tol(blobs):
    moves = np.linalg.norm(np.diff(textbook(30)[0], axis=0), axis=2).max(axis=1)
    expected = 1 + np.argmax(moves <= 1e-3 * np.sqrt(X.var(axis=0).sum()))
    summary = classic(m=2, tol=1e-3, stopRule="centers").fit(blobs).summary
    assert (summary.numIter, summary.converged) == (expected, True)


def test_accelerated_reads_once_and_needs_few_passes(spark):
    x = np.exp(reference.blobs(30_000, 3, 4, spread=1.5)[0] / 2)
    x = x[np.argsort(x[:, 0])]
    df, seen = watched(frame(spark, x))
    model = FuzzyCMeans(k=4, m=2, featuresCols=NAMES, sampleSize=3000, numPartitions=2).fit(df)
    centers = np.array(model.clusterCenters())
    assert seen.value == model.summary.numRows == len(x)
    assert 1 < model.summary.numIter <= 8
    assert reference.gain(x, centers) < 1e-6
    assert model.summary.trainingCost == pytest.approx(reference.step(x, centers)[1], rel=1e-9)
    nearest = reference.distances(x, centers).argmin(axis=1)
    assert model.summary.clusterSizes == np.bincount(nearest).tolist()


def test_more_tasks_than_the_input_has(blobs):
    df, seen = watched(blobs.coalesce(1))
    model = classic(m=2, maxIter=2, numPartitions=3).fit(df)
    assert_close(model.clusterCenters(), textbook(2)[0][-1], 1e-9)
    assert seen.value == len(X)


def test_given_centres_keep_their_order(blobs):
    model = FuzzyCMeans(**EXACT).setInitialCenters(CENTERS[::-1]).fit(blobs)
    assert_close(model.clusterCenters(), SOLVED[::-1])
    assert model.summary.trainingCost == pytest.approx(COST)
    with pytest.raises(SettingsError, match="3 centres of 3 values, but k is 4"):
        FuzzyCMeans(**EXACT, k=4).fit(blobs)


@pytest.mark.parametrize("sample", [None, 400])
def test_a_weight_equals_repeated_rows(spark, sample):
    w = np.arange(len(X)) % 4
    params = {**EXACT, "tol": 1e-10, "weightCol": "w", "sampleSize": sample}
    model = FuzzyCMeans(**params).fit(frame(spark, w=w))
    centers, cost = reference.solve(np.repeat(X, w, axis=0), CENTERS)
    assert_close(model.clusterCenters(), centers, 1e-4)
    assert model.summary.trainingCost == pytest.approx(cost)
    assert model.summary.rowCounts["zero_weight"] == 150


def test_logs_and_z_scores_are_applied_and_undone(spark):
    x = np.column_stack([np.sign(X[:, 0]) * np.expm1(abs(X[:, 0])), 1e4 * X[:, 1], X[:, 2]])
    mean, spread = X.mean(axis=0), X.std(axis=0)
    z = (X - mean) / spread
    centers, cost = reference.solve(z, z[:3] + 0.01)
    df = frame(spark, x)
    model = FuzzyCMeans(k=3, m=2, featuresCols=NAMES, standardize=True, logCols=["a"]).fit(df)

    found = np.array(model.clusterCenters()) / [1, 1e4, 1]
    found[:, 0] = np.sign(found[:, 0]) * np.log1p(abs(found[:, 0]))
    centers = centers[reference.distances((found - mean) / spread, centers).argmin(axis=1)]
    assert_close(found, centers * spread + mean, 1e-5)
    assert model.summary.trainingCost == pytest.approx(cost)
    assert_close(collected(model.transform(df)), reference.memberships(z, centers), 1e-5)


def test_select_k_reads_once_and_gives_a_converged_model(spark):
    x = reference.blobs(3000, 3, 4, seed=1)[0]
    df, seen = watched(frame(spark, x))
    estimator = FuzzyCMeans(featuresCols=NAMES, sampleSize=1000, predictionCol="label")
    found = select_k(estimator, df, range(2, 7))
    assert seen.value == len(x)
    assert (found.best_k, found.best_model.getK(), estimator.getK()) == (4, 4, 2)
    assert [(row["k"], row["recommended"]) for row in found.table] == [
        (k, k == 4) for k in range(2, 7)
    ]
    centers = np.array(found.best_model.clusterCenters())
    assert reference.gain(x, centers) < 1e-6
    assert found.table[2]["objective"] == pytest.approx(reference.step(x, centers)[1])
    assert "label" in found.best_model.transform(df).columns
