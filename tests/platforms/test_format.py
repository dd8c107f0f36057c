"""Models that release 0.1.0 saved, which every later release must open and score alike.

NEVER regenerate or edit tests/fixtures/format-1. Users have such models on their disks: if a test
here fails, the change has broken them. Mend the code, as docs/model-format.md says.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import reference

import spark_fcm
from spark_fcm import load_predictor
from spark_fcm.core.storage import LocalFiles

FOLDER = Path(__file__).parents[1] / "fixtures/format-1"
RECORD = json.loads((FOLDER / "expected.json").read_text())
ROWS = np.array(RECORD["rows"], float)


@pytest.mark.parametrize("name", RECORD["models"])
def test_a_format_1_model_scores_as_it_did(name):
    expected, predictor = RECORD["models"][name], load_predictor(FOLDER / name)
    np.testing.assert_allclose(predictor.predict_proba(ROWS), expected["membership"], atol=1e-6)
    np.testing.assert_allclose(predictor.anomaly_score(ROWS), expected["anomaly"], atol=1e-6)


@pytest.mark.parametrize("name", RECORD["models"])
def test_a_format_1_model_opens_as_the_class_that_a_pipeline_would_ask_for(name):
    [line] = LocalFiles().read(f"{FOLDER}/{name}/metadata")
    kind = getattr(spark_fcm, json.loads(line)["class"].removeprefix("spark_fcm."))
    model = kind.read().load_through(LocalFiles(), f"{FOLDER}/{name}")
    expected = RECORD["models"][name]["membership"][0]
    np.testing.assert_allclose(model.predictMembership(ROWS[0]), expected, atol=1e-6)


def test_the_plain_models_record_is_the_textbooks():
    u = reference.memberships(ROWS, load_predictor(FOLDER / "plain").centers)
    np.testing.assert_allclose(RECORD["models"]["plain"]["membership"], u, atol=1e-9)
