"""Plain Parquet files, read in the workers by PyArrow, at a tenth of the cost of Spark's rows.

Spark decides what a file means. So whatever is not exactly as expected is declined.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from operator import itemgetter
from typing import Any
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_fcm.core.dataset import block_size
from spark_fcm.core.settings import MAX_FEATURES
from spark_fcm.spark.columns import Blocks, Columns, Part
from spark_fcm.spark.merging import Batches

CHECKS_PAGES = int(pa.__version__.partition(".")[0]) >= 15  # or a damaged file would pass
_STRIDE = 4096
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


def marks(df: DataFrame) -> DataFrame | None:
    """The file and the number of each 4,096th row, which Spark finds without reading a column.

    So Spark still decides which files are read, how often and where. Every row group belongs to
    one mark: the last one before its middle.
    """
    try:
        rows = df.select("_metadata.row_index").where(f"row_index % {_STRIDE} = 0")
        found = rows.select(F.input_file_name(), "row_index")
        return found if found.columns else None  # Connect analyses it only now
    except AnalysisException:  # such as for a join that only the optimizer removes
        return None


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
    """Makes blocks of batches of `marks`. `types` is from `cell_types`."""

    columns: Columns
    types: dict[str, pa.DataType]

    def __call__(self, batches: Batches) -> Blocks:
        found = chain.from_iterable(zip(*b.to_pydict().values(), strict=True) for b in batches)
        for uri, own in groupby(found, itemgetter(0)):
            for arrays in self._read(uri, [row for _, row in own]):
                yield from self.columns.blocks(arrays)

    def _read(self, uri: str, marked: list[int]) -> Iterator[list[pa.Array]]:
        """Batches in the form of `Columns.expressions`."""
        from pyarrow.parquet import ParquetFile

        if not uri.startswith("file:"):
            raise Declined
        options = {"buffer_size": 2**16, "pre_buffer": False, "page_checksum_verification": True}
        try:
            with pa.OSFile(unquote(urlsplit(uri).path)) as source:
                file = ParquetFile(source, **options)
                self._check_types(file.schema_arrow)
                if groups := _groups(file.metadata, marked):
                    size = self._batch_size(file.metadata, groups)
                    batches = file.iter_batches(size, groups, list(self.types), use_threads=False)
                    yield from map(self._arrays, batches)
        except Exception as error:  # Spark can read it, or says why not
            raise Declined from error

    def _check_types(self, schema: pa.Schema) -> None:
        for name, expected in self.types.items():
            kind = schema.field(name).type
            kind = kind.field("values").type if pa.types.is_struct(kind) else kind
            if getattr(kind, "value_type", kind) != expected:
                raise Declined

    def _batch_size(self, footer: Any, groups: list[int]) -> int:
        if width := self.columns.width:  # a batch costs some microseconds for each column
            return block_size(width) * min(len(self.types) // 32 + 1, 8)
        lists = tuple(f"{part.names[0]}." for part in self.columns.parts if part.kind != "numbers")
        leaves = [i for i, leaf in enumerate(footer.schema) if leaf.path.startswith(lists)]
        width = max(
            group.column(leaf).num_values // group.num_rows
            for group in map(footer.row_group, groups)
            for leaf in leaves
        )
        if width > MAX_FEATURES:
            raise Declined
        return min(block_size(width), 8192)  # null rows make the others look narrow

    def _arrays(self, batch: pa.RecordBatch) -> list[pa.Array]:
        arrays = [_array(part, batch) for part in self.columns.parts]
        weight = self.columns.weight
        return [*arrays, batch[weight].cast(pa.float64(), safe=False)] if weight else arrays


def _groups(footer: Any, marked: list[int]) -> list[int]:
    owned, before = defaultdict(list), 0
    for index in range(footer.num_row_groups):
        if rows := footer.row_group(index).num_rows:
            owned[(before + rows // 2) // _STRIDE].append(index)
            before += rows
    return [index for row in marked for index in owned[row // _STRIDE]]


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
