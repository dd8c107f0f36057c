"""Profiles, names and the shapes of memberships, on a DataFrame."""

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from spark_fcm import DataError, FuzzyCMeans, FuzzyCMeansModel, SettingsError, load_predictor

FEATURES = ["spend", "a.b `c`"]
NAMES = ["Cafés", "it's ${x} \\", "商店"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=600)
    x = np.array([[0, 0], [3, 0], [0, 4]])[group] + rng.normal(size=(600, 2))
    x[5, 0] = x[7] = np.nan
    return pd.DataFrame(x, columns=FEATURES).assign(
        id=range(600),
        age=np.where(rng.random(600) < 0.1, np.nan, 30 + 10 * group + rng.normal(size=600)),
        shop=np.array(["north", "south", None])[(group + (rng.random(600) < 0.2)) % 3],
        code=group % 2,
    )


@pytest.fixture(scope="module")
def df(spark, table):
    return spark.createDataFrame(table).coalesce(2)


@pytest.fixture(scope="module")
def fitted(df):
    return FuzzyCMeans(k=3, featuresCols=FEATURES).fit(df)


@pytest.fixture
def model(fitted):
    return fitted.copy().setClusterNames(NAMES)


@pytest.fixture(scope="module")
def u(fitted, table):
    """The textbook's memberships, over each row's observed cells."""
    gaps = table[FEATURES].drop(7).to_numpy()[:, None] - np.array(fitted.clusterCenters())
    closeness = 1 / np.nansum(gaps**2, axis=2)
    return closeness / closeness.sum(axis=1, keepdims=True)


def test_profile_equals_pandas(model, df, table, u):
    profile = model.profile(df, ["AGE", "shop", "spend"], categories=["code"])
    rows = table.drop(7).fillna({"shop": "(missing)"}).assign(cluster=u.argmax(axis=1))
    groups = rows.groupby("cluster")[[*FEATURES, "age"]]
    assert profile.columns == [*FEATURES, "age"]
    assert profile.sizes.tolist() == groups.size().tolist() == model.summary.clusterSizes
    np.testing.assert_allclose(profile.means, groups.mean(), rtol=1e-10)
    np.testing.assert_array_equal(profile.medians, groups.median())
    found = profile.categories.toPandas().set_index(["column", "cluster", "value"])["share"]
    for name in ("shop", "code"):
        expected = pd.crosstab(rows.cluster, rows[name].astype(str), normalize="index")
        np.testing.assert_allclose(found[name].unstack(), expected)
    assert profile.clusters.toPandas()["name"].tolist() == NAMES


def test_profile_refuses_what_it_cannot_describe(model, df):
    with pytest.raises(DataError, match="Did you mean 'shop'"):
        model.profile(df, ["shops"])
    with pytest.raises(DataError, match="'tags' is array<string>"):
        model.profile(df.withColumn("tags", F.array("shop")), "tags")
    with pytest.raises(DataError, match="no usable rows"):
        model.profile(df.where("id = 7"))


def test_names_runner_up_and_a_column_for_each_cluster(model, df, u):
    model.setParams(nameCol="name", runnerUpCol="next", marginCol="lead", membershipShape="columns")
    scored = model.transform(df).toPandas().set_index("id").sort_index()
    added = ["prediction", "name", "membership_0", "membership_1", "membership_2", "next", "lead"]
    assert list(scored.columns[5:]) == added
    assert scored.loc[7, added].isna().all()
    scored, ranked = scored.drop(7), np.sort(u, axis=1)
    np.testing.assert_allclose(scored[added[2:5]], u)
    np.testing.assert_allclose(scored["lead"], ranked[:, -1] - ranked[:, -2])
    assert scored["next"].tolist() == u.argsort(axis=1)[:, -2].tolist()
    assert scored["name"].tolist() == [NAMES[j] for j in u.argmax(axis=1)]
    with pytest.raises(SettingsError, match=r"'membership_2' already exists.*membershipCol"):
        model.transform(df.withColumn("Membership_2", F.lit(0)))


@pytest.mark.parametrize("least", [0.2, 0.9])
def test_long_shape_loses_no_row(model, df, table, u, least):
    model.setParams(membershipShape="long", minMembership=least, nameCol="name")
    scored = model.transform(df).toPandas().sort_values(["id", "cluster"])
    assert scored[scored.id == 7][["cluster", "name", "membership"]].isna().values.tolist() == [
        [True] * 3
    ]
    scored = scored[scored.id != 7]
    rows, clusters = np.nonzero((u >= least) | (u == u.max(axis=1, keepdims=True)))
    assert scored["id"].tolist() == table.id.drop(7).to_numpy()[rows].tolist()
    assert scored["name"].tolist() == [NAMES[j] for j in clusters]
    np.testing.assert_allclose(scored["membership"], u[rows, clusters])


def test_names_are_saved_and_survive_a_warm_start(model, fitted, df, tmp_path):
    path = str(tmp_path / "model")
    model.save(path)
    assert FuzzyCMeansModel.load(path).clusterNames == load_predictor(path).names == NAMES
    assert FuzzyCMeans(warmStart=path).fit(df.where("id > 99")).clusterNames == NAMES
    assert fitted.clusterNames != NAMES and fitted.id == model.id


def test_model_and_summary_display_as_tables(model):
    centers = model.toPandas()
    assert centers["name"].tolist() == NAMES
    np.testing.assert_array_equal(centers[FEATURES], model.clusterCenters())
    assert "<td>it&#x27;s ${x} \\</td>" in model._repr_html_()
    assert model.summary.toPandas().set_index("fact")["value"]["rows"] == 599
    assert "<td>rows</td><td>599</td>" in model.summary._repr_html_()
