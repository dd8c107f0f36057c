"""Rows as raw float64 bytes in short binary values, which Spark caches and moves fastest.

The values of an Arrow binary column are contiguous, so a batch is one matrix without a copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.survey import CANDIDATE_RATE, Plan, Surveyor
from spark_fcm.spark.columns import Columns
from spark_fcm.spark.feeds import DECLINED, Decoder
from spark_fcm.spark.merging import CHUNK, Batches, chunks
from spark_fcm.spark.parquet import Declined
from spark_fcm.spark.tasks import settle_in

_VALUE_BYTES = 1024


def data_columns(columns: Columns) -> list[str]:
    return ["x", "w"] if columns.weight else ["x"]


@dataclass(frozen=True)
class Packer:
    """Screens, surveys and packs a partition. The survey follows in the last rows, as chunks.

    `fit_id` keeps Spark from sharing one cache entry between two fits on the same frame.
    """

    decode: Decoder
    names: list[str]  # from `data_columns`
    plan: Plan
    fit_id: str

    def frame(self, fed: DataFrame) -> DataFrame:
        return fed.mapInArrow(self.pack, ", ".join(f"{n} binary" for n in [*self.names, CHUNK]))

    def pack(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        settle_in()
        surveyor = Surveyor(self.plan, CANDIDATE_RATE)
        try:
            for features, block in self.decode(batches):
                if len(rows := surveyor.admit(block, features)):
                    yield self._batch(_packed(rows))
            found = surveyor.result()
        except Declined:
            found = DECLINED
        yield self._batch({CHUNK: pa.array(chunks(found))})

    def _batch(self, filled: dict[str, pa.Array]) -> pa.RecordBatch:
        names, nulls = [*self.names, CHUNK], pa.nulls(len(next(iter(filled.values()))), pa.binary())
        return pa.RecordBatch.from_arrays([filled.get(name, nulls) for name in names], names)


def _packed(rows: Rows) -> dict[str, pa.Array]:
    per_value = max(_VALUE_BYTES // (8 * rows.x.shape[1]), 1)
    arrays = {"x": rows.x, "w": rows.w}
    return {name: _binary(array, per_value) for name, array in arrays.items() if array is not None}


def _binary(array: Array, per_value: int) -> pa.Array:
    starts = np.append(np.arange(0, len(array), per_value), len(array))
    offsets = (starts * (array.nbytes // len(array))).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(array))]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def unpack(batches: Batches, width: int) -> Iterator[Rows]:
    for batch in batches:
        x, *w = map(_doubles, batch.columns)
        if len(x):
            yield Rows(x.reshape(-1, width), *w)


def _doubles(values: pa.Array) -> Array:
    _, offsets, data = values.buffers()
    kind = np.int64 if pa.types.is_large_binary(values.type) else np.int32
    start, end = np.frombuffer(offsets, kind)[[values.offset, values.offset + len(values)]]
    return np.frombuffer(data or b"", float, (end - start) // 8, start)
