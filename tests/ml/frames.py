"""Small frames with known rows, and ways to see what Spark did with them."""

import numpy as np
import pandas as pd
import reference

NAMES = ["a", "b", "c"]
X, LABELS, CENTERS = reference.blobs(600, 3, 3, spread=3.0, seed=3)
EXACT = {"featuresCols": NAMES, "initialCenters": CENTERS, "m": 2, "tol": 1e-13}
"""Params under which a fit must land where the textbook loop does, in the same order."""
SOLVED, COST = reference.solve(X, CENTERS)


def frame(spark, x=X, names=NAMES, **more):
    return spark.createDataFrame(pd.DataFrame(x, columns=names).assign(**more))


def watched(df):
    """The same rows, and an accumulator of how many have been read."""
    seen = df.sparkSession.sparkContext.accumulator(0)

    def count(batches):
        for batch in batches:
            seen.add(batch.num_rows)
            yield batch

    return df.mapInArrow(count, df.schema), seen


def cached(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


def collected(df, name="membership"):
    return np.array([row[0] for row in df.select(name).collect()])


def assert_close(actual, expected, atol=1e-6):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol)
