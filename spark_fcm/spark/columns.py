"""The one door for features: numeric, array and Vector columns, from Spark to NumPy."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_fcm.core.dataset import block_size
from spark_fcm.core.errors import DataError, SettingsError, listing, suggestion
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.screening import check_width
from spark_fcm.core.settings import MAX_FEATURES
from spark_fcm.core.survey import ragged
from spark_fcm.spark.jobs import TOO_WIDE
from spark_fcm.spark.names import column, quoted

_NUMBERS = (T.NumericType, T.BooleanType, T.NullType)
# A sparse Vector travels as its values, its indices, its size and this, which no feature may be.
_SPARSE = -1.2345678901e307

Blocks = Iterator[tuple[list[str], Rows]]
"""A stream of unscreened blocks, each with the names of its features."""


@dataclass(frozen=True)
class Part:
    """A run of "numbers" columns, or one "array" or "vector" column, whose width may be unknown."""

    kind: str
    names: tuple[str, ...]
    width: int | None
    single_precision: bool = False

    def expression(self, as_struct: bool = False) -> Column:
        if self.kind == "numbers" and any("${" in name for name in self.names):
            # Spark would expand such a name in SQL text, even inside backticks.
            doubles = [column(name).cast("double") for name in self.names]
            return F.struct(*doubles) if as_struct else F.array(*doubles)
        if self.kind == "numbers":  # one text, as a call for each of 4,096 columns takes seconds
            casts = ", ".join(f"double({quoted(name)})" for name in self.names)
            return F.expr(f"{'struct' if as_struct else 'array'}({casts})")
        values = column(self.names[0])
        if self.kind == "vector":
            # As one list, since Arrow's writer pays for each column, and most for a struct.
            vector = F.unwrap_udt(values)
            values, size = vector["values"], vector["size"]
            sparse = F.concat(values, vector["indices"], F.array(size, F.lit(_SPARSE)))
            values = F.when(size.isNull(), values).otherwise(sparse)
        elif not self.single_precision:
            values = values.cast("array<double>")
        return _unless_too_wide(self.length(), values)

    def length(self) -> Column:
        """The width of a row's array or Vector."""
        source = column(self.names[0])
        if self.kind == "array":
            return F.size(source)
        vector = F.unwrap_udt(source)
        return F.coalesce(vector["size"], F.size(vector["values"]))

    def measure(self, lists: pa.Array) -> int:
        """The width of this part in a batch."""
        if self.kind == "numbers":
            return len(self.names)
        present, lengths = _lengths(lists)
        if self.kind == "vector":
            values = _doubles(lists.flatten())
            sparse = _are_sparse(values, lengths)
            lengths[sparse] = values[np.cumsum(lengths)[sparse] - 2]
        lengths = lengths[present]
        if len(lengths) and lengths.min() != lengths.max():
            raise ragged(self.names[0], lengths.min(), lengths.max())
        return int(lengths[0]) if len(lengths) else self.width or 0

    def matrix(self, lists: pa.Array, width: int) -> Array:
        """(n, width), with NaN for a null. Dense doubles are not copied."""
        if pa.types.is_struct(lists.type):
            return _doubles(pa.concat_arrays(lists.flatten())).reshape(width, len(lists)).T
        n, values, (present, lengths) = len(lists), _doubles(lists.flatten()), _lengths(lists)
        sparse = _are_sparse(values, lengths) if self.kind == "vector" else np.zeros(n, bool)
        if not lists.null_count and not sparse.any():
            return values.reshape(n, width)
        x, dense = np.zeros((n, width)), present & ~sparse
        x[~present] = np.nan
        x[dense] = values[np.repeat(dense, lengths)].reshape(dense.sum(), width)
        stored = sparse * (lengths - 2) // 2
        owner = np.repeat(np.arange(n), stored)
        skipped = lengths - stored
        at = np.arange(len(owner)) + (np.cumsum(skipped) - skipped)[owner]
        x[owner, values[at + stored[owner]].astype(int)] = values[at]
        return x


def _lengths(lists: pa.Array) -> tuple[Array, Array]:
    """Which lists are not null, and how many values each has."""
    present = lists.is_valid().to_numpy(zero_copy_only=False)
    return present, np.diff(lists.offsets.to_numpy()) * present


def _are_sparse(values: Array, lengths: Array) -> Array:
    if not len(values):
        return np.zeros(len(lengths), bool)
    return (lengths > 0) & (values[np.cumsum(lengths) - 1] == _SPARSE)


def _unless_too_wide(width: Column, value: Column) -> Column:
    """Stops at the first wide row. Spark may send a whole partition before it hears a worker."""
    refusal = F.raise_error(F.concat(width.cast("string"), F.lit(TOO_WIDE)))
    return F.when(width > MAX_FEATURES, refusal).otherwise(value)


def _doubles(values: pa.Array) -> Array:
    return values.to_numpy(zero_copy_only=False).astype(float, copy=False)


@dataclass(frozen=True)
class Columns:
    """The features and the weight of a DataFrame. It travels to the workers."""

    parts: tuple[Part, ...]
    weight: str | None

    @staticmethod
    def of(df: DataFrame, features: Sequence[str], weight: str | None = None) -> "Columns":
        """Check the columns' names and types, without running a job."""
        if not features:
            raise SettingsError("featuresCols is empty: name at least one column.")
        schema = {field.name: field for field in df.schema}
        parts: list[Part] = []
        for name in features:
            part = _part(field_named(schema, name))
            if parts and part.kind == parts[-1].kind == "numbers":
                names = parts.pop().names + part.names
                part = Part("numbers", names, len(names))
            parts.append(part)
        check_width(sum(part.width or 0 for part in parts))
        if weight and not isinstance((field := field_named(schema, weight)).dataType, _NUMBERS):
            kind = field.dataType.simpleString()
            raise DataError(f"The weight column {weight!r} must be numeric, but is {kind}.")
        columns = Columns(tuple(parts), field.name if weight else None)
        counts = Counter(df.columns)
        for name in columns.stored:
            if counts[name] > 1:
                raise DataError(f"{counts[name]} columns are called {name!r}. Rename or drop one.")
        return columns

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names]

    @property
    def stored(self) -> list[str]:
        """Each column that is read, once."""
        return list(dict.fromkeys([*self.names, *filter(None, [self.weight])]))

    @property
    def width(self) -> int | None:
        widths = [part.width for part in self.parts if part.width is not None]
        return sum(widths) if len(widths) == len(self.parts) else None

    def probed(self, df: DataFrame) -> "Columns":
        """With the width of each of several parts, which a batch of nulls would not show."""
        if len(self.parts) == 1 or self.width is not None:
            return self
        parts = []
        for part in self.parts:
            if part.width is None:
                first = df.where(column(part.names[0]).isNotNull()).select(part.length()).first()
                if first is None:
                    raise DataError(f"No row has a value in {part.names[0]!r}.")
                part = replace(part, width=first[0])
            parts.append(part)
        return replace(self, parts=tuple(parts))

    def like(self, features: list[str]) -> "Columns":
        """With the widths that a model's features imply, for batches of nulls."""
        stems = [name.rpartition("[")[0] for name in features]
        implied = [
            len(features) if len(self.parts) == 1 else stems.count(part.names[0]) or None
            for part in self.parts
        ]
        parts = (replace(p, width=p.width or w) for p, w in zip(self.parts, implied, strict=True))
        return replace(self, parts=tuple(parts))

    def expressions(self, as_struct: bool = False) -> list[Column]:
        found = [part.expression(as_struct) for part in self.parts]
        return [*found, column(self.weight).cast("double")] if self.weight else found

    def select(self, df: DataFrame) -> DataFrame:
        return df.select(*(each.alias(f"_{i}") for i, each in enumerate(self.expressions())))

    def blocks(self, arrays: Sequence[pa.Array]) -> Blocks:
        """The features' names and the rows of a batch of `expressions`, in bounded blocks."""
        own = list(zip(self.parts, arrays, strict=False))
        widths = tuple(part.measure(lists) for part, lists in own)
        features, size = _features(self, widths), block_size(sum(widths))
        for start in range(0, len(arrays[0]), size):
            matrices = [
                part.matrix(lists.slice(start, size), width)
                for (part, lists), width in zip(own, widths, strict=True)
            ]
            x = matrices[0] if len(matrices) == 1 else np.hstack(matrices)
            w = _doubles(arrays[-1].slice(start, size)) if self.weight else None
            yield features, Rows(x, w)


@lru_cache(8)
def _features(columns: Columns, widths: tuple[int, ...]) -> list[str]:
    names: list[str] = []
    for part, width in zip(columns.parts, widths, strict=True):
        indexed = (f"{part.names[0]}[{index}]" for index in range(width))
        names += part.names if part.kind == "numbers" else indexed
    return names


def field_named(schema: dict[str, T.StructField], name: str) -> T.StructField:
    if name in schema:
        return schema[name]
    alike = [known for known in schema if known.lower() == str(name).lower()]  # as Spark resolves
    if len(alike) == 1:
        return schema[alike[0]]
    hint = " Name the columns to cluster with featuresCols." if name == "features" else ""
    raise DataError(
        f"There is no column {name!r}. The columns are {listing(schema)}."
        f"{suggestion(str(name), schema) or hint}"
    )


def _part(field: T.StructField) -> Part:
    kind, names = field.dataType, (field.name,)
    if isinstance(kind, _NUMBERS):
        return Part("numbers", names, 1)
    if isinstance(kind, T.ArrayType) and isinstance(kind.elementType, _NUMBERS):
        return Part("array", names, None, isinstance(kind.elementType, T.FloatType))
    if type(kind).__name__ == "VectorUDT":
        return Part("vector", names, field.metadata.get("ml_attr", {}).get("num_attrs"))
    raise DataError(
        f"Column {field.name!r} is {kind.simpleString()}, but a feature must be a number, a "
        "boolean, an array of numbers or a Vector. Cast it, encode it or leave it out."
    )
