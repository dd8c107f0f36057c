import subprocess
import sys

import numpy as np
import reference
from numpy.testing import assert_allclose
from reference import IRIS
from sklearn.utils.estimator_checks import check_estimator

from spark_fcm.core.settings import Settings
from spark_fcm.sklearn import FCM


def test_it_passes_scikit_learns_own_checks():
    results = check_estimator(FCM(), on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_it_has_every_setting_that_makes_sense_in_memory():
    names = FCM().get_params().keys() - {"n_clusters", "random_state"}
    assert Settings.options().keys() - names == {
        "k",
        "seed",
        "num_partitions",
        "mini_batch_fraction",
    }


def test_transform_gives_the_distance_to_every_centre():
    fitted = FCM(3).fit(IRIS)
    expected = np.sqrt(reference.distances(IRIS, fitted.cluster_centers_))
    assert_allclose(fitted.transform(IRIS), expected)
    assert (fitted.predict(IRIS) == expected.argmin(axis=1)).all()


def test_warm_start_true_goes_on_from_the_last_fit():
    fitted = FCM(3, initial_centers=IRIS[[149, 0, 60]], warm_start=True).fit(IRIS)
    before = fitted.cluster_centers_
    after = fitted.set_params(initial_centers=None).fit(IRIS + 0.1).cluster_centers_
    assert_allclose(after, before + 0.1, atol=1e-4)


def test_another_process_finds_the_same_model_without_pyspark():
    script = (
        "import sys, numpy as np; sys.modules['pyspark'] = None\n"
        "from spark_fcm.sklearn import FCM\n"
        "x = np.random.default_rng(0).random((5000, 3))\n"
        "print(FCM(5, sample_size=1000).fit(x).fitted_.id)"
    )
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    x = np.random.default_rng(0).random((5000, 3))
    assert other.stdout.strip() == FCM(5, sample_size=1000).fit(x).fitted_.id, other.stderr
