"""fit and predict, from a file to the results."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from job_files import contents, drift, memberships, summary

from spark_fcm import load_predictor
from spark_fcm.core.minibatch import draw_batches


def test_fit_writes_the_model_the_memberships_and_a_summary(job, fitted):
    assert (fitted["k"], fitted["m"], fitted["rows"], fitted["converged"]) == (3, 2, 150, True)
    np.testing.assert_allclose(fitted["centers"], reference.IRIS_CENTERS, atol=1e-4)
    assert fitted["objective"] == pytest.approx(60.50571, abs=1e-4)
    assert fitted["indices"]

    rows, source = memberships(), pd.read_csv("iris.csv")
    assert list(rows) == [*source, "prediction", "membership", "model_id"]
    pd.testing.assert_frame_equal(rows[list(source)], source)
    x = source[fitted["features"]].to_numpy()
    expected = reference.memberships(x, reference.IRIS_CENTERS)
    np.testing.assert_allclose(np.stack(rows.membership), expected, atol=1e-4)
    assert list(rows.prediction) == list(expected.argmax(axis=1))
    assert set(rows.model_id) == {fitted["model_id"]} == {load_predictor("out/model").id}


def test_predict_scores_as_the_fit_did(job, fitted):
    pd.read_csv("iris.csv").iloc[:, ::-1].to_json("iris.jsonl", orient="records", lines=True)
    run = job("predict @out/model @iris.jsonl --output @scored --keep species").succeeds()

    rows = memberships("scored")
    assert list(rows) == ["species", "prediction", "membership", "model_id"]
    np.testing.assert_allclose(np.stack(rows.membership), np.stack(memberships().membership))
    assert summary("scored")["model_id"] == drift("scored")["model_id"] == fitted["model_id"]
    assert drift("scored")["drift"] < 1e-4
    table = [line.split() for line in run.out.splitlines()]
    assert ["50", "33.3%", "5.004", "3.414", "1.483", "0.2535"] in [row[-6:] for row in table]


def test_a_customer_table_needs_no_flags(job):
    labels = np.arange(300) % 4
    x = 12 * np.eye(4, 3)[labels] + np.random.default_rng(0).normal(size=(300, 3))
    table = pd.DataFrame(x * [1, 1, 5000], columns=["visits", "unit.price", "total spend"])
    table.insert(0, "CUST_ID", [f"{n:05}" for n in range(300)])
    table.loc[7, "visits"] = np.nan
    table.loc[8, ["visits", "unit.price", "total spend"]] = np.nan
    table.to_csv("customers.csv", index=False)
    run = job("fit @customers.csv --output @out").succeeds()

    found, rows = summary(), memberships()
    assert found["features"] == ["visits", "unit.price", "total spend"]
    assert found["standardized"]
    assert found["k"] == 4
    assert [row["k"] for row in found["k_search"]] == list(range(2, 13))
    assert list(rows.CUST_ID) == list(table.CUST_ID)
    assert list(rows.index[rows.prediction.isna()]) == [8]
    assert len(set(zip(rows.prediction[9:], labels[9:], strict=True))) == 4
    for words in ("Left out: 'CUST_ID' (an identifier", "4 *", "1 of the rows had no values"):
        assert words in run.out

    run = job("predict @out/model @customers.csv --output @scored --keep", "").succeeds()
    assert list(memberships("scored")) == ["prediction", "membership", "model_id"]
    assert summary("scored")["row_counts"] == {"empty": 1, "incomplete": 1}
    assert "1 of the rows had no values" in run.out


def test_csv_output_keeps_formulas_as_text(job, fitted):
    notes = ["=1+1", "@cmd", "-5", 'a "b",\nc', " padded "]
    table = pd.read_csv("iris.csv")[:5].assign(**{"=note": notes, "balance": -1.5})
    table.to_parquet("notes.parquet")
    job("predict @out/model @notes.parquet --output @scored --output-format csv").succeeds()

    [part] = Path("scored/memberships").glob("part-*.csv")
    with part.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["'=note"] for row in rows] == ["'=1+1", "'@cmd", *notes[2:]]
    assert {row["balance"] for row in rows} == {"-1.5"}
    shares = [[float(row[f"membership_{j}"]) for j in range(3)] for row in rows]
    np.testing.assert_allclose(shares, np.stack(memberships().membership[:5]))


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("fit @missing.csv --k 3", 3, "missing.csv"),
        ("fit table:missing --k 3", 3, "missing"),
        ("fit @iris.csv --k 3 --features sepal_lenght", 3, "Did you mean 'sepal_length'?"),
        ("fit @iris.csv --k 200", 3, "200"),
        ("fit @empty.csv --k 3", 3, "no rows"),
        ("fit @iris.csv --k 3 --where sepal_length>99", 3, "no rows"),
        ("fit @iris.csv --k 3 --where sepal_length>>>", 2, "Syntax error"),
        ("fit @weighted.csv --k 2 --weight-col w", 3, "'w'"),
        ("fit @iris.csv --k 3 --model-id-col species", 2, "two columns named 'species'"),
        ("fit @iris.csv --k 3 --output-format nonesuch", 2, "nonesuch"),
        ("predict @missing @iris.csv", 3, "no saved spark_fcm model"),
        ("predict @out/model @weighted.csv", 3, "no column 'sepal_length'"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(job, fitted, line, code, words):
    Path("empty.csv").write_text("a,b\n")
    Path("weighted.csv").write_text("a,w\n1.5,1\n2.5,-1\n3.5,1\n")
    job(f"{line} --output @new").fails(code, words)
    assert not Path("new").exists()


def test_an_output_is_replaced_only_when_asked(job, fitted):
    Path("out/notes.txt").write_text("mine")
    before = contents()
    job("fit @iris.csv --k 2 --output @out").fails(2, "--overwrite")
    job("fit @iris.csv --k 200 --output @out --overwrite").fails(3)
    assert contents() == before

    job("fit @iris.csv --k 2 --output @out --overwrite").succeeds()
    assert load_predictor("out/model").id == summary()["model_id"] != fitted["model_id"]
    assert list(memberships().model_id) == [summary()["model_id"]] * 150
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("source", ["out/iris.csv", "out/memberships", "link.csv", "o*/iris.csv"])
def test_an_output_that_holds_the_input_is_refused(job, fitted, source):
    Path("iris.csv").rename("out/iris.csv")
    Path("link.csv").symlink_to("out/iris.csv")
    before = contents()
    job(f"fit @{source} --k 2 --output @out --overwrite").fails(2, "holds the input")
    assert contents() == before


def test_an_output_inside_the_input_is_refused(job):
    Path("data").mkdir()
    Path("iris.csv").rename("data/iris.csv")
    job("fit @data --k 2 --output @data/out").fails(2, "lies in the input")
    assert list(contents("data")) == ["iris.csv"]


def test_a_mini_batch_fit_notices_a_cluster_that_it_never_read(job):
    x = reference.blobs(12_000, 2, 3, seed=2)[0]
    parts = [pd.DataFrame(part, columns=["a", "b"]) for part in np.split(x, 8)]
    Path("parts").mkdir()
    for n, part in enumerate(parts):
        part.to_parquet(f"parts/{n}.parquet")
    line = "fit @parts --k 3 --mini-batch-fraction 0.125 --output @out --overwrite"
    job(line).succeeds()
    first = summary()
    assert first["estimated"]
    assert first["warnings"] == []
    cost = reference.step(x, np.array(first["centers"]))[1]
    assert first["scored"]["objective"] == pytest.approx(cost)

    drawn = draw_batches(8, 0.125, 0)
    [unread] = drawn[-1]
    (parts[unread] + 100).to_parquet(f"parts/{unread}.parquet")
    run = job(line).succeeds()
    assert summary()["centers"] == first["centers"]
    assert "--mini-batch-fraction" in summary()["warnings"][-1]
    assert "may hold another cluster" in " ".join(run.out.split())
