"""In local mode, large blocks wait in files of their own."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from pyspark import SparkFiles

from spark_fcm import DataError, FuzzyCMeans
from spark_fcm.core.rows import Rows
from spark_fcm.spark.spool import Spool, redeem

X = reference.blobs(6000, 8, 3, spread=2)[0]
W = np.random.default_rng(0).uniform(0.5, 2, len(X))


def spooled():
    return sorted(Path(SparkFiles.getRootDirectory()).glob("tmp*/*"))


def frame(spark, w=W):
    return spark.createDataFrame(pd.DataFrame(X).add_prefix("x").assign(w=w)).coalesce(2)


def estimator(**params):
    return FuzzyCMeans(k=3, m=2, featuresCols=[f"x{i}" for i in range(8)], weightCol="w", **params)


def test_tickets_give_back_their_own_rows(tmp_path):
    spool, blocks = Spool(str(tmp_path)), [Rows(X[:2000], W[:2000]), Rows(X[::-2])]
    for block, ticket in zip(blocks, [spool.put(block) for block in blocks], strict=True):
        assert_array_equal(redeem(ticket, 8).x, block.x)
        assert_array_equal(redeem(ticket, 8).weights, block.weights)


def test_rows_that_cannot_be_written_stay_with_the_caller(tmp_path):
    assert Spool(os.fspath(tmp_path / "absent")).put(Rows(X)) is None


@pytest.mark.parametrize("partitions", [None, 5])
def test_a_spooled_fit_takes_the_textbook_steps_and_leaves_no_file(spark, partitions):
    start = (X[:3] + 0.1).tolist()
    classic = estimator(solver="classic", initialCenters=start, maxIter=2, numPartitions=partitions)
    during = []
    model = classic.fit_among(frame(spark), None, lambda *_: during.extend(spooled())).best_model
    assert_allclose(model.clusterCenters(), reference.solve(X, start, w=W, steps=2)[0], atol=1e-9)
    assert (len(during), spooled()) == (2, [])


def test_a_failed_fit_leaves_no_file(spark):
    with pytest.raises(DataError, match="negative weight"):
        estimator().fit(frame(spark, np.append(W[1:], -1.0)))
    assert spooled() == []
