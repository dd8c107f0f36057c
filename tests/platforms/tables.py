"""The rows that every platform is tried on, and the textbook's answer for them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import reference
from variant_cases import FEATURES, K, blobs

from spark_fcm.core.dataset import MemoryDataset
from spark_fcm.core.rows import Rows
from spark_fcm.core.settings import Settings
from spark_fcm.core.storage import LocalFiles
from spark_fcm.core.survey import Plan
from spark_fcm.recipe import Recipe

X, LABELS = blobs(6000, spread=2.0)
CENTERS, COST = reference.solve(X, X[:K] + 0.1, steps=100)
DISTRIBUTED = {"k": K, "m": 2.0, "featuresCols": FEATURES, "sampleSize": 600, "tol": 1e-10}


def write(folder, x=X, files=4):
    """Parquet files with an id and the columns FEATURES."""
    folder.mkdir(exist_ok=True)
    for number, ids in enumerate(np.array_split(np.arange(len(x)), files)):
        table = pa.table({"id": ids, **dict(zip(FEATURES, x[ids].T, strict=True))})
        pq.write_table(table, folder / f"{number:03}.parquet")
    return str(folder)


def assert_textbook(centers, atol=1e-3):
    centers = np.array(centers)
    order = reference.distances(CENTERS, centers).argmin(axis=1)
    np.testing.assert_allclose(centers[order], CENTERS, atol=atol)


def memberships(scored):
    return np.array([row.membership for row in sorted(scored.select("id", "membership").collect())])


def assert_scores(scored, model, x=X):
    expected = reference.memberships(x, np.array(model.clusterCenters()), model.summary.m)
    np.testing.assert_allclose(memberships(scored), expected, atol=1e-9)


def fitted_stage(x=X, features=FEATURES, **settings):
    """A pyspark.ml model, fitted with no JVM."""
    from spark_fcm.ml.family import BaseModel

    recipe = Recipe.of(Settings.of({"k": K, "m": 2.0, **settings}), LocalFiles())
    model = BaseModel.around(recipe.fit(MemoryDataset(Rows(x), features, Plan.of(recipe.settings))))
    return model.setParams(featuresCols=features)
