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


@dataclass(frozen=True)
class Part:
    """A run of "numbers" columns, or one "array" or "vector" column, whose width may be unknown."""

    kind: str
    names: tuple[str, ...]
    width: int | None
    single_precision: bool = False

    def expressions(self, as_struct: bool) -> list[Column]:
        if self.kind == "numbers" and any("${" in name for name in self.names):
            # Spark would expand such a name in SQL text, even inside backticks.
            doubles = [column(name).cast("double") for name in self.names]
            return [F.struct(*doubles) if as_struct else F.array(*doubles)]
        if self.kind == "numbers":  # one text, as a call for each of 4,096 columns takes seconds
            casts = ", ".join(f"double({quoted(name)})" for name in self.names)
            return [F.expr(f"{'struct' if as_struct else 'array'}({casts})")]
        source = column(self.names[0])
        if self.kind == "array":
            values = source if self.single_precision else source.cast("array<double>")
            return [_unless_too_wide(F.size(source), values)]
        # Taken apart, since Arrow's writer is many times slower on a struct or on null lists.
        vector = F.unwrap_udt(source)
        indices = F.coalesce(vector["indices"], F.array().cast("array<int>"))
        width = F.coalesce(vector["size"], F.size(vector["values"]))
        size = _unless_too_wide(width, F.coalesce(vector["size"], F.lit(-1)))
        return [vector["values"], indices, size]

    def measure(self, arrays: Sequence[pa.Array]) -> int:
        """The width of this part in a batch."""
        if self.kind == "numbers":
            return len(self.names)
        lengths = np.diff(arrays[0].offsets.to_numpy())
        if self.kind == "vector":
            sizes = arrays[2].to_numpy()
            lengths = np.where(sizes < 0, lengths, sizes)
        if arrays[0].null_count:
            lengths = lengths[arrays[0].is_valid().to_numpy(zero_copy_only=False)]
        if len(lengths) and lengths.min() != lengths.max():
            raise ragged(self.names[0], lengths.min(), lengths.max())
        return int(lengths[0]) if len(lengths) else self.width or 0

    def matrix(self, arrays: Sequence[pa.Array], width: int) -> Array:
        """(n, width), with NaN for a null. Dense doubles are not copied."""
        lists, n = arrays[0], len(arrays[0])
        if pa.types.is_struct(lists.type):
            return np.column_stack([_doubles(field) for field in lists.flatten()])
        values = _doubles(lists.flatten())
        sparse = arrays[2].to_numpy() >= 0 if self.kind == "vector" else np.zeros(n, bool)
        if not lists.null_count and not sparse.any():
            return values.reshape(n, width)
        present = lists.is_valid().to_numpy(zero_copy_only=False)
        x = np.zeros((n, width))
        x[~present] = np.nan
        owner = np.repeat(np.arange(n), np.diff(lists.offsets.to_numpy()) * present)
        x[present & ~sparse] = values[~sparse[owner]].reshape((present & ~sparse).sum(), width)
        if sparse.any():
            x[owner[sparse[owner]], arrays[1].flatten().to_numpy()] = values[sparse[owner]]
        return x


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
        for name in [*columns.names, *filter(None, [columns.weight])]:
            if counts[name] > 1:
                raise DataError(f"{counts[name]} columns are called {name!r}. Rename or drop one.")
        return columns

    @property
    def names(self) -> list[str]:
        return [name for part in self.parts for name in part.names]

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
                values, *rest = part.expressions(False)
                size = F.greatest(F.size(values), rest[-1]) if rest else F.size(values)
                first = df.where(values.isNotNull()).select(size).first()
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
        found = [each for part in self.parts for each in part.expressions(as_struct)]
        return [*found, column(self.weight).cast("double")] if self.weight else found

    def select(self, df: DataFrame) -> DataFrame:
        return df.select(*(each.alias(f"_{i}") for i, each in enumerate(self.expressions())))

    def blocks(self, arrays: Sequence[pa.Array]) -> Iterator[tuple[list[str], Rows]]:
        """The features' names and the rows of a batch of `expressions`, in bounded blocks."""
        rest = iter(arrays)
        own = [[next(rest) for _ in range(3 if p.kind == "vector" else 1)] for p in self.parts]
        widths = tuple(part.measure(mine) for part, mine in zip(self.parts, own, strict=True))
        features, size = _features(self, widths), block_size(sum(widths))
        for start in range(0, len(arrays[0]), size):
            matrices = [
                part.matrix([array.slice(start, size) for array in mine], width)
                for part, mine, width in zip(self.parts, own, widths, strict=True)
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
