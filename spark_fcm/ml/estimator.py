"""The stage that fits."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from pyspark.ml import Estimator
from pyspark.sql import DataFrame

from spark_fcm.core.errors import DataError, SettingsError, listing
from spark_fcm.core.model import Model
from spark_fcm.core.selection import Selection
from spark_fcm.core.settings import Settings
from spark_fcm.ml.model import BaseModel
from spark_fcm.ml.params import options_of
from spark_fcm.ml.persistence import SavedStage
from spark_fcm.recipe import Recipe
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.dataset import SparkDataset, open_dataset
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
        return self.fit_among(dataset, None).best_model

    def fit_among(
        self,
        dataset: DataFrame,
        ks: Iterable[int] | None,
        then: Callable[[Model, SparkDataset], None] | None = None,
    ) -> Selection[BaseModel]:
        """At the best of `ks`, or else at the Param's k. `then` runs while the rows are cached."""
        recipe, checked = self._recipe(dataset), None
        if ks is not None:
            recipe, checked = recipe.for_search(ks)
        with self._open(dataset, recipe) as (data, features):
            fitted, table = recipe.search(data, checked) if checked else (recipe.fit(data), [])
            if then:
                then(fitted, data)
        return Selection(fitted.k, self._model(fitted, features), table)

    def _recipe(self, dataset: DataFrame) -> Recipe:
        settings = self.settings(Settings, algorithm=self.algorithm)
        return Recipe.of(settings, files_of(dataset.sparkSession))

    @contextmanager
    def _open(self, dataset: DataFrame, recipe: Recipe) -> Iterator[tuple[SparkDataset, list[str]]]:
        features = self.feature_columns()
        if features is None and (earlier := recipe.earlier):
            features = earlier.columns_among(dataset.columns)
            if features is None and "features" not in dataset.columns:
                raise DataError(
                    f"The warmStart model was fitted on {listing(earlier.features)}, but the "
                    f"columns are {listing(dataset.columns)}. Name the features with featuresCols."
                )
        features = ["features"] if features is None else features
        columns = Columns.of(dataset, features, self.getOrDefault("weightCol"))
        with open_dataset(dataset, columns, recipe.settings) as data:
            yield data, features

    def _model(self, fitted: Model, features: list[str]) -> BaseModel:
        model = BaseModel.around(fitted)
        model._resetUid(self.uid)  # as in MLlib, so that the estimator's Params address the model
        params: dict[str, Any] = {**self.given(), "k": fitted.k, "m": fitted.summary.m}
        if "warmStart" in params:
            inherited = (option for option in self.options.values() if option.shapes_model)
            params |= {option.param: fitted.shape[option.name] for option in inherited}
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
    return estimator.fit_among(df, ks)
