"""Scoring away from Spark: load_predictor and MLflow."""

import json
import subprocess
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import reference
from platforms.tables import X, fitted_stage
from variant_cases import FEATURES

import spark_fcm
from spark_fcm import DataError, load_predictor
from spark_fcm.core.storage import LocalFiles

ROWS = X[:20]
FRAME = pd.DataFrame(ROWS, columns=FEATURES).assign(note="text").iloc[:, ::-1]
WITHOUT = "import sys; sys.modules.update(pyspark=None, py4j=None, torch=None, sklearn=None)\n"


@pytest.fixture(scope="module")
def model():
    return fitted_stage(X[:300])


@pytest.fixture(scope="module")
def expected(model):
    return reference.memberships(ROWS, np.array(model.clusterCenters()))


def predictor_of(model, folder):
    model.write().save_through(LocalFiles(), str(folder))
    return load_predictor(folder)


@pytest.fixture
def predictor(model, tmp_path):
    return predictor_of(model, tmp_path)


def run_alone(python, code, folder, **environment):
    """The JSON that `code` prints where there is no Spark and no Java."""
    done = subprocess.run(
        [python, "-c", WITHOUT + code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_a_predictor_needs_only_numpy(predictor, expected, bare_python, tmp_path):
    code = (
        "sys.modules.update(pandas=None, pyarrow=None)\n"
        "from spark_fcm import load_predictor\n"
        f"print(load_predictor('.').predict_proba({ROWS.tolist()}).tolist())"
    )
    source = str(Path(spark_fcm.__file__).parent.parent)
    np.testing.assert_allclose(run_alone(bare_python, code, tmp_path, PYTHONPATH=source), expected)


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        ROWS.tolist(),
        np.asfortranarray(ROWS),
        FRAME,
        FRAME.astype({"a": "Float64"}).assign(b=FRAME.b.map(Decimal)),
        pa.Table.from_pandas(FRAME),
    ],
    ids=["array", "lists", "fortran", "frame", "nullable and decimal", "arrow"],
)
def test_tables_of_any_kind(predictor, expected, data):
    np.testing.assert_allclose(predictor.predict_proba(data), expected)
    np.testing.assert_array_equal(predictor.predict(data), expected.argmax(axis=1))


def test_one_row_and_no_rows(predictor, expected):
    for row in (ROWS[3], FRAME.iloc[3]):
        np.testing.assert_allclose(predictor.predict_proba(row), expected[3:4])
    assert predictor.predict_proba(FRAME[:0]).shape == (0, 3)
    assert len(predictor.transform(FRAME[:0])) == 0


def test_missing_cells(predictor):
    frame = pd.DataFrame([[1, None, pd.NA, 2], [None] * 4], [7, 7], FEATURES)
    scored = predictor.transform(frame)
    partial = reference.memberships(np.array([[1, np.nan, np.nan, 2]]), predictor.centers)
    np.testing.assert_allclose(scored.membership.iloc[0], partial[0])
    assert scored.membership.iloc[1] is None
    assert scored.prediction.isna().tolist() == [False, True]


def test_a_column_of_arrays_or_vectors(expected, tmp_path):
    from pyspark.ml.linalg import Vectors

    predictor = predictor_of(fitted_stage(X[:300], [f"v[{j}]" for j in range(4)]), tmp_path)
    cells = [ROWS[0], Vectors.dense(ROWS[1]), Vectors.sparse(4, range(4), ROWS[2])]
    u = predictor.predict_proba(pd.DataFrame({"v": [*cells, None, np.nan]}))
    np.testing.assert_allclose(u[:3], expected[:3])
    assert np.isnan(u[3:]).all()
    np.testing.assert_allclose(predictor.predict_proba(pd.DataFrame(ROWS)), expected)
    with pytest.raises(DataError, match="'v' must hold 4 numbers"):
        predictor.predict(pd.DataFrame({"v": [[1, 2], [3, 4]]}))


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (FRAME.drop(columns="c"), "lacks 'c'"),
        (FRAME.assign(c="many"), "'c' can't be read as numbers"),
        (FRAME.assign(c=pd.Timestamp("2025-03-01")), "'c' is datetime64"),
        (FRAME.rename(columns={"note": "c"}), "several columns named 'c'"),
        (ROWS[:, :3], "fitted on 4 features, but the input has 3"),
        ([[1, 2, 3, 4], [1]], "equally many"),
    ],
)
def test_bad_input_is_named(predictor, data, complaint):
    with pytest.raises(DataError, match=complaint):
        predictor.predict(data)


def test_a_logged_model_serves_memberships(mlflow, model, expected):
    from spark_fcm.mlflow import log_model

    with mlflow.start_run():
        uri = log_model(model).model_uri
    served = mlflow.pyfunc.load_model(uri)
    for data in (FRAME, ROWS):
        answer = served.predict(data)
        np.testing.assert_allclose(answer.membership.tolist(), expected)
        np.testing.assert_array_equal(answer.prediction, expected.argmax(axis=1))
    assert served.get_raw_model().id == model.id == served.metadata.metadata["spark_fcm_model_id"]


def test_an_mlflow_model_answers_json_on_a_host_without_the_package(
    mlflow, model, expected, bare_python, tmp_path
):
    from spark_fcm.mlflow import save_model

    save_model(model, tmp_path / "served", input_example=FRAME[FEATURES][:2])
    outputs = mlflow.models.get_model_info(str(tmp_path / "served")).signature.outputs
    assert outputs.input_names() == ["prediction", "membership"]
    rows = [*ROWS.tolist(), [None] * 4]
    request = json.dumps({"dataframe_split": {"columns": FEATURES, "data": rows}})
    code = (
        "from mlflow.pyfunc import load_model, scoring_server\n"
        "model = load_model('served')\n"
        "schema = model.metadata.get_input_schema()\n"
        f"answer = scoring_server.invocations({request!r}, 'application/json', model, schema)\n"
        "print(answer.response)"
    )
    answer = run_alone(bare_python, code, tmp_path, MLFLOW_DISABLE_TELEMETRY="true")
    *scored, empty = answer["predictions"]
    np.testing.assert_allclose([row["membership"] for row in scored], expected)
    assert empty == {"prediction": -1, "membership": None}
