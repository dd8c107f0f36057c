"""One case for each member of the FCM family, for every suite that must hold for all of them."""

from dataclasses import dataclass, field
from importlib.util import find_spec

import numpy as np
import pytest

from spark_fcm.core.settings import camel_case

K = 3
FEATURES = ["a", "b", "c", "d"]


def blobs(rows=300, seed=0, spread=0.6):
    """Rows and labels of three groups that differ in place, direction and profile."""
    centers = np.array([[6.0, 1, 4, -2], [-1, 6, -3, 3], [-4, -3, 5, 6]])
    labels = np.arange(rows) % K
    return centers[labels] + np.random.default_rng(seed).normal(0, spread, (rows, 4)), labels


@dataclass(frozen=True)
class Case:
    """`settings` are in snake_case, as in a config file."""

    name: str
    algorithm: str = "fcm"
    settings: dict = field(default_factory=dict)

    def estimator(self, **params):
        """The pyspark.ml stage, for a frame with the columns FEATURES."""
        from spark_fcm.ml.family import BaseEstimator

        own = {camel_case(name): value for name, value in self.settings.items()}
        columns = {} if "viewCols" in own else {"featuresCols": FEATURES}
        return BaseEstimator.of_algorithm[self.algorithm](**{"k": K, **columns, **own, **params})

    def in_memory(self, **settings):
        """The scikit-learn estimator, for an array whose columns are in the order of FEATURES."""
        from spark_fcm.sklearn import FCM

        own = dict(self.settings)
        if "view_cols" in own:
            own["view_cols"] = [list(map(FEATURES.index, view)) for view in own["view_cols"]]
        return FCM(**{"n_clusters": K, "algorithm": self.algorithm, **own, **settings})


CASES = [
    Case("plain"),
    Case("cosine", settings={"distance_measure": "cosine"}),
    Case("correlation", settings={"distance_measure": "correlation"}),
    Case("mahalanobis", settings={"distance_measure": "mahalanobis"}),
    Case("suppressed", settings={"suppression": 0.5}),
    Case("noise", settings={"noise_distance": "auto"}),
    Case("possibilistic", "possibilistic"),
    Case("kernel", "kernel", {"num_landmarks": 30}),
    Case("multiview", "multiview", {"view_cols": [["a", "b"], ["c", "d"]]}),
    Case("deep", "deep", {"training_steps": 40, "hidden_size": 16, "latent_size": 3}),
]

needs_torch = pytest.mark.skipif(find_spec("torch") is None, reason="needs the extra 'deep'")

PARAMS = [
    pytest.param(case, id=case.name, marks=[needs_torch] if case.algorithm == "deep" else [])
    for case in CASES
]
every_variant = pytest.mark.parametrize("case", PARAMS)
