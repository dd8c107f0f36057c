"""The columns that `transform` adds, with the memberships in the shape that was asked for."""

import uuid
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_fcm.core.errors import SettingsError
from spark_fcm.core.model import OUTPUTS, Model
from spark_fcm.core.settings import ColumnSettings, camel_case
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.scoring import Scorer
from spark_fcm.spark.shipping import ship


def with_outputs(
    dataset: DataFrame,
    model: Model,
    columns: Columns,
    settings: ColumnSettings,
    metadata: dict[str, str],
) -> DataFrame:
    """`metadata` goes on the array of memberships."""
    shape = settings.membership_shape
    names = {setting.removesuffix("_col"): [name] for setting, name in settings.outputs.items()}
    if shape == "columns" and "membership" in names:
        names["membership"] = [f"{settings.membership_col}_{j}" for j in range(model.k)]
    _check_free(dataset, names)
    if not names:
        return dataset

    needed = {"prediction" if output == "name" else output for output in names}
    needed |= {"prediction", "membership"} if shape == "long" else set()
    ship(dataset.sparkSession)
    scorer = Scorer.of(model, columns, tuple(output for output in OUTPUTS if output in needed))
    struct, place, share = (f"spark_fcm_{uuid.uuid4().hex}" for _ in range(3))
    score = partial(scorer.output, struct)
    scored = scorer.attach(dataset, struct)
    cluster = score("prediction")
    if shape == "long":
        # A row that can't be scored stays, with nulls.
        scored = scored.select("*", F.posexplode_outer(score("membership")).alias(place, share))
        enough = F.col(share) >= settings.min_membership
        scored = scored.where(enough | F.col(place).eqNullSafe(cluster))
        cluster = F.col(place)

    def values(output: str) -> list[Column]:
        if output == "cluster":
            return [cluster]
        if output == "name":
            return [F.get(F.array(*map(F.lit, model.names)), cluster)]
        if output == "membership" and shape == "long":
            return [F.col(share)]
        if output == "membership" and shape == "columns":
            return [score(output)[j] for j in range(model.k)]
        return [score(output)]

    described = {"membership": {"metadata": metadata}} if shape == "array" else {}
    added = [
        value.alias(name, **described.get(output, {}))
        for output in names
        for value, name in zip(values(output), names[output], strict=True)
    ]
    return scored.select("*", *added).drop(struct, place, share)


def _check_free(dataset: DataFrame, outputs: dict[str, list[str]]) -> None:
    """Refuse output columns that would hide an input or each other."""
    taken = {name.lower() for name in dataset.columns}
    for output, names in outputs.items():
        for name in names:
            if name.lower() in taken:
                param = camel_case(f"{output}_col")
                raise SettingsError(f"Column {name!r} already exists. Drop it, or set {param}.")
            taken.add(name.lower())
