"""Plain Parquet files, read in the workers by PyArrow, at a tenth of the cost of Spark's rows.

Spark decides what a file means. So whatever is not exactly as expected is declined.
"""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import types as T

from spark_fcm.core.dataset import block_size
from spark_fcm.core.settings import MAX_FEATURES
from spark_fcm.spark.columns import Blocks, Columns, Part
from spark_fcm.spark.merging import Batches

_CELLS: dict[type, pa.DataType] = {
    T.DoubleType: pa.float64(),
    T.FloatType: pa.float32(),
    T.LongType: pa.int64(),
    T.IntegerType: pa.int32(),
    T.ShortType: pa.int16(),
    T.ByteType: pa.int8(),
    T.BooleanType: pa.bool_(),
}


class Declined(Exception):
    """Spark must read the input itself."""


class Piece(NamedTuple):
    """The row groups whose middle lies from `start` to `end`, were the rows spread over `size`."""

    path: str
    size: int
    start: int
    end: int


def split(files: list[tuple[str, int]], count: int) -> list[list[Piece]]:
    """Paths with their sizes, in `count` shares of equally many bytes."""
    shares: list[list[Piece]] = [[] for _ in range(count)]
    step, offset = math.ceil(sum(size for _, size in files) / count), 0
    for path, size in files:
        for index in range(offset // step, math.ceil((offset + size) / step)):
            start = index * step - offset
            shares[index].append(Piece(path, size, start, start + step))
        offset += size
    return shares


def cell_types(schema: T.StructType, names: list[str]) -> dict[str, pa.DataType] | None:
    """The type of the numbers in each of these columns, or None if one is for Spark to read."""
    fields, types = {field.name: field for field in schema}, {}
    for name in names:
        kind = fields[name].dataType
        is_vector = isinstance(kind, T.UserDefinedType)
        cells = pa.float64() if is_vector else _CELLS.get(type(getattr(kind, "elementType", kind)))
        if cells is None or "parquet.field.id" in fields[name].metadata:  # an id outranks the name
            return None
        types[name] = cells
    return types


@dataclass(frozen=True)
class Reader:
    """Decodes batches that hold the numbers of `shares`. `types` is from `cell_types`."""

    columns: Columns
    types: dict[str, pa.DataType]
    shares: list[list[Piece]]

    def __call__(self, batches: Batches) -> Blocks:
        indices = [index for batch in batches for index in batch.column(0).to_pylist()]
        for piece in (piece for index in indices for piece in self.shares[index]):
            for arrays in self._read(piece):
                yield from self.columns.blocks(arrays)

    def _read(self, piece: Piece) -> Iterator[list[pa.Array]]:
        """Batches in the form of `Columns.expressions`."""
        from pyarrow.parquet import ParquetFile

        options = {"buffer_size": 2**16, "pre_buffer": False, "page_checksum_verification": True}
        try:
            with pa.OSFile(piece.path) as source:
                file = ParquetFile(source, **options)
                self._require(os.path.getsize(piece.path) == piece.size, file.schema_arrow)
                if groups := list(_groups(file.metadata, piece)):
                    width = self.columns.width or self._width(file.metadata, groups)
                    size = block_size(width) * min(len(self.types) // 32 + 1, 8)  # columns cost
                    batches = file.iter_batches(size, groups, list(self.types), use_threads=False)
                    yield from map(self._arrays, batches)
        except (OSError, KeyError, pa.ArrowException) as error:
            raise Declined from error

    def _require(self, is_unchanged: bool, schema: pa.Schema) -> None:
        for name, expected in self.types.items():
            kind = schema.field(name).type
            kind = kind.field("values").type if pa.types.is_struct(kind) else kind
            if not is_unchanged or getattr(kind, "value_type", kind) != expected:
                raise Declined

    def _width(self, footer: Any, groups: list[int]) -> int:
        """About the most cells that a row has, so that a batch stays small."""
        lists = tuple(f"{part.names[0]}." for part in self.columns.parts if part.kind != "numbers")
        leaves = [i for i, leaf in enumerate(footer.schema) if leaf.path.startswith(lists)]
        width = max(
            group.column(leaf).num_values // group.num_rows
            for group in map(footer.row_group, groups)
            for leaf in leaves
        )
        if width > MAX_FEATURES:
            raise Declined
        return width

    def _arrays(self, batch: pa.RecordBatch) -> list[pa.Array]:
        arrays = [_array(part, batch) for part in self.columns.parts]
        weight = self.columns.weight
        return [*arrays, batch[weight].cast(pa.float64(), safe=False)] if weight else arrays


def _groups(footer: Any, piece: Piece) -> Iterator[int]:
    before = 0
    for index in range(footer.num_row_groups):
        rows = footer.row_group(index).num_rows
        if rows and piece.start <= (before + rows // 2) * piece.size // footer.num_rows < piece.end:
            yield index
        before += rows


def _array(part: Part, batch: pa.RecordBatch) -> pa.Array:
    if part.kind == "numbers":
        return batch.select(part.names).to_struct_array().cast(_doubles(part.names), safe=False)
    lists = batch[part.names[0]]
    if part.kind == "vector":
        _, sizes, _, lists = lists.flatten()
        if sizes.null_count < len(sizes):  # sparse
            raise Declined
    return lists.cast(pa.list_(pa.float64()), safe=False)


@lru_cache(8)
def _doubles(names: tuple[str, ...]) -> pa.DataType:
    return pa.struct([(name, pa.float64()) for name in names])
