"""The fitted stage."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pyspark.ml import Model as SparkModel
from pyspark.sql import DataFrame

from spark_fcm import variants  # noqa: F401  (registers the parts that a saved model may have)
from spark_fcm.core.assessment import Assessment, assess_blocks
from spark_fcm.core.codec import encode
from spark_fcm.core.display import Table, Tabular
from spark_fcm.core.errors import DataError
from spark_fcm.core.model import Model
from spark_fcm.core.rows import Array
from spark_fcm.core.settings import ColumnSettings
from spark_fcm.core.variant import Variant
from spark_fcm.ml.outputs import with_outputs
from spark_fcm.ml.params import options_of
from spark_fcm.ml.persistence import SavedStage
from spark_fcm.ml.summary import FuzzyCMeansSummary
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.scan import scan

if TYPE_CHECKING:
    from spark_fcm.report.profile import Profile

METADATA_KEY = "spark_fcm"
_METADATA_CHARACTERS = 2**18  # it goes into every query plan and Parquet footer


class BaseModel(SparkModel, SavedStage, Tabular):
    """What the models of all the algorithms share."""

    fitted_: Model
    hasSummary = True
    of_algorithm: ClassVar[dict[str, type["BaseModel"]]] = {}

    def __init_subclass__(cls, algorithm: str | None = None) -> None:
        super().__init_subclass__()
        if algorithm:
            cls.public_name = cls.__name__
            cls.declare(options_of(algorithm))
            BaseModel.of_algorithm[algorithm] = cls

    @staticmethod
    def around(fitted: Model) -> "BaseModel":
        model = BaseModel.of_algorithm[fitted.summary.algorithm]()
        model.restore(fitted)
        return model

    def content(self) -> Model:
        return replace(self.fitted_, handle_invalid=self.getOrDefault("handleInvalid"))

    def restore(self, content: Model) -> None:
        self.fitted_ = content

    @property
    def id(self) -> str:
        """A digest of all that decides the memberships."""
        return self.fitted_.id

    @property
    def numFeatures(self) -> int:
        return len(self.fitted_.features)

    @property
    def summary(self) -> FuzzyCMeansSummary:
        return FuzzyCMeansSummary(self.fitted_.summary)

    def clusterCenters(self) -> list[Array]:
        """The centres, in the input's units."""
        return list(self.fitted_.centers.copy())

    @property
    def clusterNames(self) -> list[str]:
        """Such as "high Grocery, low Fresh", until they are set."""
        return list(self.fitted_.names)

    def setClusterNames(self, names: Sequence[str] | Mapping[Any, str]) -> Self:
        """Rename all clusters with a list, or some with a dict by their numbers or names."""
        self.fitted_ = self.fitted_.renamed(names)
        return self

    def profile(
        self, dataset: DataFrame, columns: Sequence[str] = (), categories: Sequence[str] = ()
    ) -> "Profile":
        """In one scan: who is in each cluster, what sets it apart, and where clusters overlap.

        Beside the features, it describes `columns`: numbers by their median and mean, and other
        types by the shares of their values. `categories` are described by shares whatever their
        type, as suits codes.
        """
        from spark_fcm.ml.profile import profile_of

        features = self._weighted_columns(dataset)
        profile = profile_of(self.content(), dataset, features, columns, categories)
        return replace(profile, params=self.given())

    def to_table(self) -> Table:
        return self.fitted_.to_table()

    def predict(self, value: Any) -> int | None:
        """The cluster of one row (a Vector or a sequence), or None if it can't be scored."""
        label = self._score_row(value, "prediction")
        return None if label is None else int(label)

    def predictMembership(self, value: Any) -> Array | None:
        """One row's membership in every cluster, or None if it can't be scored."""
        return self._score_row(value, "membership")

    def assess(self, dataset: DataFrame) -> Assessment:
        """In one scan: these rows' cost, their clusters' sizes and where they pull the centres."""
        columns, fitted = self._weighted_columns(dataset), self.content()
        return Assessment.of(fitted, scan(dataset, columns, partial(assess_blocks, fitted)))

    def input_columns(self, dataset: DataFrame, weight: str | None = None) -> Columns:
        """The features in a frame to score, checked as far as its schema allows."""
        columns = Columns.of(dataset, self.feature_columns() or ["features"], weight)
        if columns.width is not None:
            self.fitted_.check_width(columns.width)
        return columns.like(self.fitted_.features)

    def _weighted_columns(self, dataset: DataFrame) -> Columns:
        weight = self.getOrDefault("weightCol")
        return self.input_columns(dataset, weight if weight in dataset.columns else None)

    def _score_row(self, value: Any, output: str) -> Any:
        x = np.array(value.toArray() if hasattr(value, "toArray") else value, float, ndmin=1)
        if x.ndim != 1:
            raise DataError(f"Expected one row, but got an array of shape {x.shape}.")
        values, valid = self.content().score(x[None], (output,))
        return values[output][0] if valid[0] else None

    def _transform(self, dataset: DataFrame) -> DataFrame:
        columns = self.input_columns(dataset)
        metadata = {METADATA_KEY: self._description(columns)}
        return with_outputs(
            dataset, self.content(), columns, self.settings(ColumnSettings), metadata
        )

    def _description(self, columns: Columns) -> str:
        """What an evaluator needs to measure the memberships in the model's own space."""
        variant = self.fitted_.variant
        for space in (Variant(variant.map), Variant()):
            space = replace(space, scaler=variant.scaler).with_m(variant.rule.m)
            facts = {"k": self.fitted_.k, "columns": columns.names, "space": encode(space)}
            if len(text := json.dumps(facts)) <= _METADATA_CHARACTERS:
                break
        return text

    def __repr__(self) -> str:
        if not hasattr(self, "fitted_"):
            return self.uid
        summary = self.fitted_.summary
        facts = f"k={summary.k}, m={summary.m:g}, numFeatures={self.numFeatures}"
        return f"{type(self).__name__}: uid={self.uid}, {facts}"
