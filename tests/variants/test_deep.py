import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import accuracy
from sklearn.datasets import load_digits
from variant_cases import CASES, blobs, needs_torch

from spark_fcm import SettingsError
from spark_fcm.core import saved
from spark_fcm.core.codec import encode
from spark_fcm.core.storage import LocalFiles
from spark_fcm.sklearn import FCM

[SMALL] = [case for case in CASES if case.name == "deep"]
X = blobs(spread=2.0)[0]


def test_without_pytorch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(SettingsError, match="extra 'deep'"):
        SMALL.in_memory().fit(X)


@needs_torch
def test_scoring_needs_no_pytorch(tmp_path):
    model = SMALL.in_memory().fit(X)
    saved.save(LocalFiles(), str(tmp_path), {"class": "spark_fcm.X"}, encode(model.fitted_), False)
    script = (
        "import sys; sys.modules['torch'] = None; from spark_fcm import load_predictor\n"
        f"print(*load_predictor(sys.argv[1]).predict_proba({X[0].tolist()})[0])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert_allclose(np.array(printed.split(), float), model.predict_proba(X[:1])[0])
    assert b"torch" not in pickle.dumps(model.fitted_)  # as it travels to the executors


@needs_torch
def test_a_warm_start_needs_no_pytorch(monkeypatch):
    model = SMALL.in_memory().fit(X)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert accuracy(model.labels_, FCM(3, warm_start=model).fit_predict(X)) == 1


@needs_torch
def test_a_short_training_beats_plain_fcm_on_digits_that_look_alike():
    x, truth = load_digits(return_X_y=True)
    x, truth = (values[np.isin(truth, [3, 5, 8, 9])] for values in (x, truth))
    model = FCM(4, algorithm="deep", training_steps=200, hidden_size=48).fit(x)
    assert accuracy(truth, model.labels_) > accuracy(truth, FCM(4).fit_predict(x)) + 0.05


@needs_torch
def test_the_fuzzy_objective_shapes_the_features():
    def crispness(weight):
        model = SMALL.in_memory(m=2, training_steps=60, clustering_weight=weight).fit(X)
        return model.summary_.indices["partition_coefficient"]

    assert crispness(30) > crispness(0) + 0.01


@needs_torch
def test_leaves_pytorchs_state_alone():
    import torch

    before = torch.get_rng_state()
    with torch.no_grad():
        SMALL.in_memory().fit(X)
        assert not torch.is_grad_enabled()
    assert torch.equal(torch.get_rng_state(), before)


@needs_torch
@pytest.mark.slow
def test_handwritten_digits():
    x, truth = load_digits(return_X_y=True)
    fits = (FCM(10, algorithm="deep", random_state=seed).fit(x) for seed in range(3))
    assert np.median([accuracy(truth, fit.labels_) for fit in fits]) >= 0.88
