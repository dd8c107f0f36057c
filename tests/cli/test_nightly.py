"""Warm starts, drift, and memberships that grow day by day."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from job_files import contents, drift, memberships, summary

NIGHTLY = Path(__file__).parents[2] / "conf/nightly.toml"


def iris(shift=0.0, **more):
    table = pd.read_csv("iris.csv")
    table.iloc[:, :4] += shift
    return table.assign(**more)


def test_a_warm_start_keeps_the_numbering_and_the_other_days(job):
    days = [iris(0.1 * n, day=f"2025-03-0{n + 1}") for n in range(2)]
    pd.concat(days).to_parquet("events.parquet")
    backwards = reference.IRIS_CENTERS[::-1]  # a cold fit would number them the other way
    first = "fit @events.parquet --output @out --partition-by day --initial-centers"
    job(first, backwards.tolist(), "--where", "day = '2025-03-01'").succeeds()
    ids = [summary()["model_id"]]

    for _ in range(2):  # the second time is a scheduler's retry
        night = "fit @events.parquet --output @out --warm-start @out/model --config"
        job(night, NIGHTLY, "--where", "day = '2025-03-02'").succeeds()
        assert drift()["compared_with"] == ids[-1]
        ids.append(summary()["model_id"])
        np.testing.assert_allclose(summary()["centers"], backwards + 0.1, atol=1e-3)
        counts = memberships().astype({"day": str}).groupby(["day", "model_id"]).size()
        assert dict(counts) == {("2025-03-01", ids[0]): 150, ("2025-03-02", ids[-1]): 150}


def test_drift_agrees_with_the_textbook(job, fitted):
    table = iris(0.3)[:120]
    table.to_parquet("later.parquet")
    job("predict @out/model @later.parquet --output @scored").succeeds()

    x, centers = table.iloc[:, :4].to_numpy(), np.array(fitted["centers"])
    pulled, cost = reference.step(x, centers)
    shares = np.bincount(reference.memberships(x, centers).argmax(axis=1)) / 120
    moved = shares - np.array(fitted["sizes"]) / 150
    nearest = np.sqrt(np.sort(reference.distances(centers, centers))[:, 1])
    changes = {
        "cost": (cost / 120) / (fitted["objective"] / 150) - 1,
        "shares": abs(moved).sum() / 2,
        "centers": max(np.linalg.norm(pulled - centers, axis=1) / nearest),
    }
    found = drift("scored")
    assert found["changes"] == pytest.approx(changes)
    assert found["drift"] == pytest.approx(max(changes.values()))
    np.testing.assert_allclose([each["center_after"] for each in found["clusters"]], pulled)
    np.testing.assert_allclose([each["share_change"] for each in found["clusters"]], moved)


@pytest.mark.parametrize("line", ["predict @out/model", "fit --warm-start @out/model"])
def test_too_much_drift_publishes_nothing(job, fitted, line):
    iris(1.0).to_parquet("later.parquet")
    before = contents()
    job(f"{line} @later.parquet --output @out --overwrite --max-drift 0.2").fails(4, "--max-drift")
    assert contents() == before


def test_the_same_run_twice_adds_its_rows_once(job, fitted):
    pd.concat([iris(day_key=1), iris(day_key=2)[:40]]).to_parquet("days.parquet")
    line = "predict @out/model @days.parquet --output @scored --append --keep day_key --where"
    for day in (1, 2, 2):
        job(line, f"day_key = {day}").succeeds()
    assert dict(memberships("scored").day_key.value_counts()) == {1: 150, 2: 40}
    assert summary("scored")["settings"]["where"] == "day_key = 2"

    before = contents("scored")
    job(line.replace("day_key", "species"), "day_key = 1").fails(3, "Cannot append", "'day_key'")
    assert contents("scored") == before


def test_new_rows_in_yesterdays_file_do_not_replace_yesterdays(job, fitted):
    line = "predict @out/model @today.csv --output @scored --append --overwrite"
    shutil.copy("iris.csv", "today.csv")
    job(line).succeeds()
    iris(0.01)[:40].to_csv("today.csv", index=False)
    job(line).fails(2, "other rows", "--batch")
    job(f"{line} --batch tuesday").succeeds()
    assert sorted(memberships("scored").batch.value_counts()) == [40, 150]
