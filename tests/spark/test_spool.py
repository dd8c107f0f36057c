"""In local mode, the rows wait in files."""

import os
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given, settings
from hypothesis import strategies as st
from ml.frames import cached
from numpy.testing import assert_allclose
from pyspark import SparkConf, SparkFiles
from pyspark.sql import Observation
from pyspark.sql import functions as F

from spark_fcm import DataError, FuzzyCMeans
from spark_fcm.spark import scratch, spool

X = reference.blobs(6000, 8, 3, spread=2)[0]
W = np.random.default_rng(0).uniform(0.5, 2, len(X))
START = X[:3] + 0.1


def spooled():
    return sorted(Path(SparkFiles.getRootDirectory()).glob("tmp*/*"))


def frame(spark, w=W):
    return spark.createDataFrame(pd.DataFrame(X).add_prefix("x").assign(w=w)).coalesce(2)


def estimator(**params):
    return FuzzyCMeans(k=3, m=2, featuresCols=[f"x{i}" for i in range(8)], weightCol="w", **params)


def classic(**params):
    return estimator(solver="classic", initialCenters=START.tolist(), maxIter=2, **params)


def assert_textbook(model):
    assert_allclose(model.clusterCenters(), reference.solve(X, START, w=W, steps=2)[0], atol=1e-9)


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=20), st.integers(1, 9))
def test_even_shares_hold_each_block_once(sizes, count):
    tickets = [spool.Ticket("", offset, size, False) for offset, size in enumerate(sizes)]
    shares = spool.divide(tickets, count)
    assert (len(shares), [*chain(*shares)]) == (count, tickets)
    assert max(sum(ticket.rows for ticket in share) for share in shares) <= sum(sizes) / count + 12


@pytest.mark.parametrize("partitions", [None, 5])
def test_a_spooled_fit_takes_the_textbook_steps_and_leaves_no_file(spark, partitions):
    during, estimator = [], classic(numPartitions=partitions)
    found = estimator.fit_among(frame(spark), None, lambda *_: during.extend(spooled()))
    assert_textbook(found.best_model)
    assert [path.suffix for path in during] == [".rows", ".rows"]
    assert spooled() == []


@pytest.mark.parametrize("partitions", [None, 5])
def test_rows_that_cannot_be_written_go_to_sparks_cache(spark, monkeypatch, partitions):
    def absent(**options):
        folder = TemporaryDirectory(**options)
        os.rmdir(folder.name)
        return folder

    monkeypatch.setattr(spool, "TemporaryDirectory", absent)
    during, before, estimator = [], cached(spark), classic(numPartitions=partitions)
    found = estimator.fit_among(frame(spark), None, lambda *_: during.append(cached(spark)))
    assert_textbook(found.best_model)
    assert during[0] != before == cached(spark)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_the_callers_observation_sees_each_row_once(spark, monkeypatch, on_cluster):
    if on_cluster:
        monkeypatch.setattr(spool, "shared_folder", lambda spark: None)
    seen, before = Observation(), cached(spark)
    assert_textbook(classic().fit(frame(spark).observe(seen, F.count("*").alias("rows"))))
    assert (seen.get, cached(spark)) == ({"rows": len(X)}, before)


@pytest.mark.parametrize(
    ("name", "value"), [("spark.master", "yarn"), ("spark.io.encryption.enabled", "TRUE")]
)
def test_no_plain_files_on_a_cluster_or_under_encryption(spark, monkeypatch, name, value):
    assert scratch.shared_folder(spark.newSession()) == SparkFiles.getRootDirectory()
    conf = SparkConf(loadDefaults=False).setMaster("local[2]").set(name, value)
    monkeypatch.setattr(spark.sparkContext, "getConf", lambda: conf)
    assert scratch.shared_folder(spark.newSession()) is None


def test_a_failed_fit_leaves_no_file(spark):
    with pytest.raises(DataError, match="negative weight"):
        estimator().fit(frame(spark, np.append(W[1:], -1.0)))
    assert spooled() == []
