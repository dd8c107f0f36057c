"""The pass over a DataFrame that a profile takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_fcm.core.errors import DataError
from spark_fcm.core.model import Model
from spark_fcm.core.rows import Rows
from spark_fcm.core.sums import Sums
from spark_fcm.report.profile import Profile
from spark_fcm.report.tally import Block, capacity, tally
from spark_fcm.spark.columns import Columns, field_named
from spark_fcm.spark.dataset import SparkDataset
from spark_fcm.spark.jobs import running_jobs
from spark_fcm.spark.merging import Batches, map_partitions, merge, task_id
from spark_fcm.spark.names import column


def profile_of(
    model: Model,
    df: DataFrame,
    features: Columns,
    columns: Sequence[str],
    categories: Sequence[str],
) -> Profile:
    if df.isStreaming:
        raise DataError("A profile needs a batch DataFrame. Only transform takes a streaming one.")
    texts = list(describable(df, categories))
    others = {name: kind for name, kind in describable(df, columns).items() if name not in texts}
    texts += [name for name, kind in others.items() if not isinstance(kind, T.NumericType)]
    numbers = [name for name in others if name not in texts and name not in features.names]
    described = [column(name).cast("double") for name in numbers]
    described += [column(name).cast("string") for name in texts]
    values = enumerate([*features.expressions(), *described])
    selected = df.select(*(value.alias(f"_{i}") for i, value in values))

    size = _result_bytes(model.k, len(model.features) + len(numbers))
    with running_jobs(df.sparkSession):
        summand = _Summand(model, features, len(numbers), len(texts))
        return Profile(model, merge(map_partitions(selected, summand), None, size), numbers, texts)


def profile_of_fit(model: Model, data: SparkDataset) -> Profile:
    """Of the rows of a fit, from its sample if that has them all, and else from its cache."""
    if data.survey.is_complete:
        return Profile.of(model, data.survey.sample.rows)
    size = _result_bytes(model.k, len(model.features)) // 8  # the tasks share the sample
    return Profile(model, data.reduce(partial(_tally_cached, model), size))


def _tally_cached(model: Model, blocks: Iterable[Rows]) -> Sums:
    return tally(model, task_id(), map(Block, blocks), training=True)


def _result_bytes(k: int, width: int) -> int:
    return 8 * k * (width * capacity(k, width) + k)


def describable(df: DataFrame, names: Sequence[str]) -> dict[str, T.DataType]:
    schema = {field.name: field for field in df.schema}
    fields = [field_named(schema, name) for name in ([names] if isinstance(names, str) else names)]
    for field in fields:
        if not isinstance(kind := field.dataType, T.AtomicType) or isinstance(kind, T.BinaryType):
            raise DataError(
                f"Column {field.name!r} is {kind.simpleString():.80}, but only numbers, text, "
                "booleans and dates can be profiled."
            )
    return {field.name: field.dataType for field in fields}


@dataclass(frozen=True)
class _Summand:
    """For batches of the features, then so many other `numbers`, then so many `texts`."""

    model: Model
    features: Columns
    numbers: int
    texts: int

    def __call__(self, batches: Batches) -> Sums:
        return tally(self.model, task_id(), self._blocks(batches))

    def _blocks(self, batches: Batches) -> Iterator[Block]:
        for batch in batches:
            start, first = 0, batch.num_columns - self.numbers - self.texts
            for _, rows in self.features.blocks(batch.columns[:first]):
                others = batch.slice(start, len(rows)).columns[first:]
                numbers = [each.to_numpy(zero_copy_only=False) for each in others[: self.numbers]]
                yield Block(rows, np.array(numbers).T, others[self.numbers :])
                start += len(rows)
