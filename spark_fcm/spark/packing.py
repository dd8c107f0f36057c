"""Rows as raw float64 bytes in binary values, which Spark caches and moves fastest.

A value holds whole rows, each followed by its weight if it has one. The values of an Arrow column
are contiguous, so a batch is one matrix without a copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from spark_fcm.core.rows import Rows
from spark_fcm.core.survey import CANDIDATE_RATE, Plan, Surveyor
from spark_fcm.spark.feeds import DECLINED, Decoder
from spark_fcm.spark.merging import CHUNK, Batches, chunks
from spark_fcm.spark.parquet import Declined
from spark_fcm.spark.tasks import settle_in

CELLS = "cells"


@dataclass(frozen=True)
class Packer:
    """Screens, surveys and packs a partition. The survey follows in the last rows, as chunks.

    `fit_id` keeps Spark from sharing one cache entry between two fits on the same frame.
    """

    decode: Decoder
    plan: Plan
    value_bytes: int
    fit_id: str

    def frame(self, fed: DataFrame) -> DataFrame:
        return fed.mapInArrow(self.pack, f"{CELLS} binary, {CHUNK} binary")

    def pack(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        settle_in()
        surveyor = Surveyor(self.plan, CANDIDATE_RATE)
        try:
            for features, block in self.decode(batches):
                if len(rows := surveyor.admit(block, features)):
                    yield _batch(CELLS, self._values(rows))
            found = surveyor.result()
        except Declined:
            found = DECLINED
        yield _batch(CHUNK, pa.array(chunks(found)))

    def _values(self, rows: Rows) -> pa.Array:
        cells = rows.x if rows.w is None else np.column_stack([rows.x, rows.w])
        row_bytes = cells[0].nbytes
        starts = np.arange(0, len(rows), max(self.value_bytes // row_bytes, 1))
        offsets = (np.append(starts, len(rows)) * row_bytes).astype(np.int32)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(cells))]
        return pa.Array.from_buffers(pa.binary(), len(starts), buffers)


def _batch(filled: str, values: pa.Array) -> pa.RecordBatch:
    names, nulls = [CELLS, CHUNK], pa.nulls(len(values), pa.binary())
    return pa.RecordBatch.from_arrays([values if n == filled else nulls for n in names], names)


def bytes_of(values: pa.Array) -> Any:
    _, offsets, data = values.buffers()
    kind = np.int64 if pa.types.is_large_binary(values.type) else np.int32
    start, end = np.frombuffer(offsets, kind)[[values.offset, values.offset + len(values)]]
    return data[start:end] if data else b""


def unpack(values: Any, width: int, weighted: bool) -> Rows:
    """From the bytes of some values."""
    cells = np.frombuffer(values).reshape(-1, width + weighted)
    return Rows(cells[:, :width], cells[:, width].copy() if weighted else None)
