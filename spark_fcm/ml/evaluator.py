"""Validity indices as a pyspark.ml evaluator."""

import json
import math
from dataclasses import dataclass, replace
from functools import partial

from pyspark.ml.evaluation import Evaluator
from pyspark.sql import DataFrame

from spark_fcm.core.codec import decode
from spark_fcm.core.errors import DataError
from spark_fcm.core.evaluation import evaluate
from spark_fcm.core.kinds import choice
from spark_fcm.core.settings import ColumnSettings, Declared, Settings, setting
from spark_fcm.core.validity import LARGER_IS_BETTER
from spark_fcm.core.variant import Variant
from spark_fcm.ml.model import METADATA_KEY
from spark_fcm.ml.persistence import SavedStage
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.scan import scan


@dataclass(frozen=True)
class EvaluatorSettings(Declared):
    metric_name: str = setting("fuzzy_silhouette", choice(*LARGER_IS_BETTER), "The index to give.")


class FuzzyClusteringEvaluator(Evaluator, SavedStage):
    """A validity index of the memberships in a transformed frame, on all its rows.

    The membership column of a spark_fcm model says which features, scaling and m it comes from, so
    those need no Params. For memberships from elsewhere, set the features and `m` (2 otherwise).
    """

    public_name = "FuzzyClusteringEvaluator"

    def isLargerBetter(self) -> bool:
        return LARGER_IS_BETTER[self.getOrDefault("metricName")]

    def indices(self, dataset: DataFrame) -> dict[str, float | None]:
        """Every index at once. One that is undefined for these rows is None."""
        name = self.getOrDefault("membershipCol")
        [membership] = Columns.of(dataset, [name]).parts
        if membership.kind == "numbers":
            raise DataError(
                f"Column {name!r} must hold each row's array of memberships, "
                "as transform gives with membershipShape='array'."
            )
        described = json.loads(dataset.schema[membership.names[0]].metadata.get(METADATA_KEY, "{}"))
        features = self.feature_columns() or described.get("columns", ["features"])
        space = decode(described["space"]) if described else Variant()
        columns = Columns.of(dataset, features, self.getOrDefault("weightCol"))
        if columns.names != described.get("columns"):
            space = Variant(rule=space.rule)
        if (m := self.getOrDefault("m")) != "auto":
            space = space.with_m(m)
        membership = replace(membership, width=described.get("k"))
        columns = replace(columns, parts=(*columns.parts, membership)).probed(dataset)
        return evaluate(partial(scan, dataset, columns), space, columns.parts[-1].width or 0)

    def _evaluate(self, dataset: DataFrame) -> float:
        value = self.indices(dataset)[self.getOrDefault("metricName")]
        # Not NaN, which CrossValidator would take for the best.
        worst = -math.inf if self.isLargerBetter() else math.inf
        return worst if value is None else value


_SHARED = ("features_col", "features_cols", "weight_col", "membership_col")
FuzzyClusteringEvaluator.declare(
    [
        *EvaluatorSettings.options().values(),
        *(ColumnSettings.options()[name] for name in _SHARED),
        replace(Settings.options()["m"], doc="The fuzzifier; 'auto' takes the model's."),
    ]
)
