"""The stage that fits."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from spark_fcm.core.dataset import Dataset
from spark_fcm.core.errors import SettingsError
from spark_fcm.core.model import Model
from spark_fcm.core.selection import Selection
from spark_fcm.core.settings import Settings
from spark_fcm.ml.model import BaseModel
from spark_fcm.ml.params import options_of
from spark_fcm.ml.persistence import SavedStage
from spark_fcm.recipe import Recipe
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.dataset import open_dataset
from spark_fcm.spark.files import files_of


class BaseEstimator(Estimator[BaseModel], SavedStage):
    """What the estimators of all the algorithms share."""

    algorithm: ClassVar[str]
    of_algorithm: ClassVar[dict[str, type["BaseEstimator"]]] = {}

    def __init_subclass__(cls, algorithm: str | None = None) -> None:
        super().__init_subclass__()
        if algorithm:
            cls.algorithm, cls.public_name = algorithm, cls.__name__
            cls.declare(options_of(algorithm))
            BaseEstimator.of_algorithm[algorithm] = cls

    def content(self) -> dict[str, Model]:
        earlier = self.getOrDefault("warmStart")
        return {"warm_start": earlier.fitted_} if hasattr(earlier, "fitted_") else {}

    def restore(self, content: dict[str, Model]) -> None:
        if content:
            self.setParams(warmStart=BaseModel.around(content["warm_start"]))

    def _fit(self, dataset: DataFrame) -> BaseModel:
        recipe = self._recipe(dataset)
        with self._open(dataset, recipe) as (data, features):
            return self._model(recipe.fit(data), features)

    def _recipe(self, dataset: DataFrame) -> Recipe:
        settings = self.settings(Settings, algorithm=self.algorithm)
        return Recipe.of(settings, files_of(dataset.sparkSession))

    @contextmanager
    def _open(self, dataset: DataFrame, recipe: Recipe) -> Iterator[tuple[Dataset, list[str]]]:
        features = self.feature_columns()
        if features is None:
            features = recipe.earlier.columns_among(dataset.columns) if recipe.earlier else None
        features = ["features"] if features is None else features
        columns = Columns.of(dataset, features, self.getOrDefault("weightCol"))
        with open_dataset(dataset, columns, recipe.settings) as data:
            yield data, features

    def _model(self, fitted: Model, features: list[str]) -> BaseModel:
        model = BaseModel.around(fitted)
        model._resetUid(self.uid)  # as in MLlib, so that the estimator's Params address the model
        params: dict[str, Any] = {**self.given(), "k": fitted.k, "m": fitted.summary.m}
        if hasattr(params.get("warmStart"), "fitted_"):  # or each model would hold all before it
            del params["warmStart"]
        if self.feature_columns() is None and features != ["features"]:
            params["featuresCols"] = features
        return model.setParams(**params)


def select_k(
    estimator: BaseEstimator, df: DataFrame, ks: Iterable[int] = range(2, 13)
) -> Selection[BaseModel]:
    """Fit each k on one read of `df` with one m, and recommend one.

    The result has `best_k`, `best_model`, and a `table` of J and every index for each k.
    """
    if not isinstance(estimator, BaseEstimator):
        raise SettingsError(f"select_k needs an estimator of spark_fcm, but got {estimator!r}.")
    recipe, checked = estimator._recipe(df).for_search(ks)
    with estimator._open(df, recipe) as (data, features):
        fitted, table = recipe.search(data, checked)
    return Selection(fitted.k, estimator._model(fitted, features), table)
