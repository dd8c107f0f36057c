"""Blocks kept in files, where the driver and all the workers share one machine.

Spark then caches only a ticket for each block, and a pass does not move the rows through the JVM.
"""

import os
import struct
import tempfile
import uuid
from contextlib import ExitStack

import numpy as np
from pyspark.sql import SparkSession

from spark_fcm.core.rows import Rows
from spark_fcm.spark.shipping import is_connect

_TICKET = struct.Struct(">QQ?")  # where a block starts, its rows, if it has weights; then the file
_LEAST_BYTES = 2**16  # a smaller block costs less in Spark's cache


def spool_folder(spark: SparkSession, keep: ExitStack) -> str | None:
    """A private folder that lasts as long as `keep`, or None where the rows must stay in Spark."""
    if is_connect(spark):
        return None
    from pyspark import SparkFiles

    context = spark.sparkContext
    encrypts = context.getConf().get("spark.io.encryption.enabled", "").lower() == "true"
    if encrypts or str(context.master).partition("[")[0] != "local":
        return None
    # Spark deletes this root when it ends, even if this process was killed.
    root = SparkFiles.getRootDirectory()
    if not os.access(root, os.W_OK):  # a notebook may run as another user than the JVM
        return None
    return keep.enter_context(tempfile.TemporaryDirectory(dir=root, ignore_cleanup_errors=True))


class Spool:
    """The file of one task."""

    def __init__(self, folder: str | None) -> None:
        self._path = folder and os.path.join(folder, uuid.uuid4().hex)

    def put(self, rows: Rows) -> bytes | None:
        """The ticket for these rows, or None if the caller must keep them."""
        if not self._path or rows.x.nbytes < _LEAST_BYTES:
            return None
        try:
            with open(self._path, "ab") as file:
                start = file.tell()
                for array in (rows.x, rows.w):
                    if array is not None:
                        file.write(np.ascontiguousarray(array).data)
        except OSError:  # the disk is full, but Spark may still have memory
            self._path = None
            return None
        return _TICKET.pack(start, len(rows), rows.w is not None) + os.fsencode(self._path)


def redeem(ticket: bytes, width: int) -> Rows:
    start, count, weighted = _TICKET.unpack_from(ticket)
    values = np.fromfile(ticket[_TICKET.size :], count=count * (width + weighted), offset=start)
    x, w = np.split(values, [count * width])
    return Rows(x.reshape(count, width), w if weighted else None)
