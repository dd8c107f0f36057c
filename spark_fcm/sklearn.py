"""Fuzzy C-Means on an array in memory, as a scikit-learn estimator. It needs no Java."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
    clone,
)
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from spark_fcm.core.dataset import MemoryDataset
from spark_fcm.core.errors import DataError
from spark_fcm.core.model import Model
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.screening import check_width
from spark_fcm.core.selection import Selection
from spark_fcm.core.settings import Settings
from spark_fcm.core.storage import LocalFiles
from spark_fcm.core.survey import Plan
from spark_fcm.core.threads import all_cores
from spark_fcm.recipe import Recipe
from spark_fcm.report.profile import Profile

_RENAMED = {"n_clusters": "k", "random_state": "seed"}
_DEFAULT = Settings()


class FCM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """The solver of `FuzzyCMeans`, with its settings in snake_case.

    `n_clusters` is k and `random_state` the seed. After `fit` it has `cluster_centers_` in the
    input's units, `labels_`, `m_`, `objective_`, `n_iter_` and `summary_`. NaN is a missing cell. A
    row that can't be scored gets the label −1 and NaN memberships. `warm_start` is True, to go on
    from this estimator's last fit, or another fitted model, or the path of a saved one.
    """

    def __init__(
        self,
        n_clusters: int = _DEFAULT.k,
        m: float | str = _DEFAULT.m,
        *,
        algorithm: str = _DEFAULT.algorithm,
        tol: float = _DEFAULT.tol,
        max_iter: int = _DEFAULT.max_iter,
        stop_rule: str = _DEFAULT.stop_rule,
        solver: str = _DEFAULT.solver,
        sample_size: int | None = None,
        init_mode: str = _DEFAULT.init_mode,
        initial_centers: ArrayLike | None = None,
        num_restarts: int | None = None,
        random_state: int | np.random.RandomState | None = _DEFAULT.seed,
        standardize: bool | str = _DEFAULT.standardize,
        log_cols: list[str | int] | None = None,
        warm_start: Any = False,
        handle_invalid: str = _DEFAULT.handle_invalid,
        checkpoint_dir: str | None = None,
        distance_measure: str = _DEFAULT.distance_measure,
        suppression: float = _DEFAULT.suppression,
        noise_distance: float | str | None = None,
        view_cols: list[list[str | int]] | None = None,
        bandwidth: float | str = _DEFAULT.bandwidth,
        num_landmarks: int | None = None,
        typicality_weight: float = _DEFAULT.typicality_weight,
        typicality_exponent: float | str = _DEFAULT.typicality_exponent,
        latent_size: int = _DEFAULT.latent_size,
        hidden_size: int = _DEFAULT.hidden_size,
        training_steps: int = _DEFAULT.training_steps,
        clustering_weight: float = _DEFAULT.clustering_weight,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        recipe = self._recipe()
        with all_cores():
            data, x = self._dataset(recipe, X, sample_weight)
            return self._adopt(recipe.fit(data), x)

    def select_k(
        self, X: ArrayLike, ks: Iterable[int], sample_weight: ArrayLike | None = None
    ) -> Selection["FCM"]:
        """Compare values of k. The result has `best_k`, `best_model` and `table`."""
        recipe, checked = self._recipe().for_search(ks)
        best = clone(self)
        with all_cores():
            data, x = best._dataset(recipe, X, sample_weight)
            model, table = recipe.search(data, checked)
            return Selection(model.k, best.set_params(n_clusters=model.k)._adopt(model, x), table)

    def predict(self, X: ArrayLike) -> Array:
        """The cluster with the largest membership."""
        return self._score(X, "prediction")

    def predict_proba(self, X: ArrayLike) -> Array:
        """The membership in every cluster: (n, k)."""
        return self._score(X, "membership")

    def transform(self, X: ArrayLike) -> Array:
        """The distance to every centre after scaling, as with KMeans: (n, k)."""
        return self._score(X, "distances")

    def anomaly_score(self, X: ArrayLike) -> Array:
        """How unlike every cluster each row is, from 0 to 1."""
        return self._score(X, "anomaly")

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """−J on these rows, so that more is better."""
        cost = self._score(X, "cost")
        weights = _weights(sample_weight, len(cost))
        return -float(np.nansum(cost if weights is None else cost * weights))

    def profile(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> Profile:
        """Who is in each cluster, what sets it apart, and where clusters overlap."""
        check_is_fitted(self)
        x = self._matrix(X, reset=False)
        profile = Profile.of(self.fitted_, Rows(x, _weights(sample_weight, len(x))))
        options, settings = Settings.options(), self._recipe().settings
        given = {options[name].param: getattr(settings, name) for name in sorted(settings.given)}
        return replace(profile, params=given)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.get_params()["handle_invalid"] != "error"
        return tags

    def _recipe(self) -> Recipe:
        values = {_RENAMED.get(name, name): value for name, value in self.get_params(False).items()}
        if not isinstance(values["seed"], int | np.integer):
            values["seed"] = check_random_state(values["seed"]).randint(2**31 - 1)
        if isinstance(own := values["warm_start"], bool):
            values["warm_start"] = self if own and hasattr(self, "fitted_") else None
        # A value counts as given where it differs from the default, which is all we can see.
        defaults = vars(_DEFAULT)
        given = {
            name: value
            for name, value in values.items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        }
        if given.get("k") == 1:  # scikit-learn expects the one trivial cluster to work
            del given["k"]
            return Recipe.of(replace(Settings.of(given), k=1), LocalFiles())
        return Recipe.of(Settings.of(given), LocalFiles())

    def _dataset(
        self, recipe: Recipe, X: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[MemoryDataset, Array]:
        x = self._matrix(X, reset=True)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(x.shape[1])])
        rows = Rows(x, _weights(sample_weight, len(x)))
        return MemoryDataset(rows, list(names), Plan.of(recipe.settings)), x

    def _matrix(self, X: ArrayLike, reset: bool) -> Array:
        x = validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite=False)
        check_width(x.shape[1])
        return x

    def _adopt(self, model: Model, x: Array) -> Self:
        self.fitted_, self.summary_ = model, model.summary
        self.cluster_centers_, self.m_ = model.centers, model.summary.m
        self.objective_, self.n_iter_ = model.summary.training_cost, model.summary.num_iter
        self.labels_ = model.score(x, ("prediction",)).values["prediction"]
        self._n_features_out = model.k
        return self

    def _score(self, X: ArrayLike, output: str) -> Array:
        check_is_fitted(self)
        x = self._matrix(X, reset=False)
        return self.fitted_.score(x, (output,)).values[output]


def _weights(sample_weight: ArrayLike | None, n: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, order="C")
    if weights.shape != (n,):
        raise DataError(f"sample_weight has shape {weights.shape}, but there are {n:,} rows.")
    return weights
