"""Rows kept in files, where the driver and all the workers share one machine.

Each task of the read writes its rows and its survey, and a pass reads them without the JVM.
"""

import os
import pickle
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import SparkSession

from spark_fcm.core.dataset import Summand
from spark_fcm.core.points import row_order
from spark_fcm.core.rows import Rows
from spark_fcm.core.sums import Sums
from spark_fcm.core.survey import CANDIDATE_RATE, Plan, Surveyor
from spark_fcm.spark import merging
from spark_fcm.spark.columns import Blocks
from spark_fcm.spark.feeds import Feed, accepted
from spark_fcm.spark.merging import result_size
from spark_fcm.spark.scratch import shared_folder
from spark_fcm.spark.tasks import cores, worthwhile


class Ticket(NamedTuple):
    """Where a block lies: its cells in `row_order`, then its weights if it has any."""

    path: str
    offset: int
    rows: int
    weighted: bool


@dataclass(frozen=True)
class Spooled:
    """Blocks in files, and what the survey `found` while writing them."""

    spark: SparkSession
    tickets: list[Ticket]
    found: Sums
    tasks: int | None = None

    def reduce(self, summand: Summand, width: int, size: int | None = None) -> Sums:
        shares = divide(self.tickets, self.tasks or cores(self.spark))
        work = partial(_on_tickets, summand, width)
        return merging.in_tasks(self.spark, work, shares, size or result_size(summand))

    def __add__(self, other: "Spooled") -> "Spooled":
        return Spooled(self.spark, self.tickets + other.tickets, {})

    def split(
        self, wanted: int | None, rows: int, width: int, k: int, keep: ExitStack
    ) -> "Spooled":
        """In tasks of equal size, however the input was partitioned."""
        return replace(self, tasks=wanted or worthwhile(self.spark, rows, width, k))


def divide(tickets: list[Ticket], count: int) -> list[list[Ticket]]:
    """`count` shares of the blocks, in order, with about equally many rows."""
    shares: list[list[Ticket]] = [[] for _ in range(count)]
    start, rows = 0, sum(ticket.rows for ticket in tickets)
    for ticket in tickets:
        shares[(start + ticket.rows // 2) * count // rows].append(ticket)
        start += ticket.rows
    return shares


def spool(feed: Feed, plan: Plan, keep: ExitStack) -> Spooled | None:
    """Read the input into files that last as long as `keep`, or None if it must stay in Spark."""
    spark = feed.frame.sparkSession
    if not (root := shared_folder(spark)):
        return None
    try:
        folder = TemporaryDirectory(dir=root, ignore_cleanup_errors=True)
    except OSError:
        return None
    write = partial(_write, keep.enter_context(folder), plan)
    written = accepted(merging.collect(feed.partials(write)))
    if "unwritten" in written:  # the disk is full, but Spark may still have memory
        folder.cleanup()
        return None
    surveyor = Surveyor(plan, CANDIDATE_RATE)
    for survey in written.get("surveys", []):
        surveyor.absorb(pickle.loads(Path(survey).read_bytes()))
        os.remove(survey)
    return Spooled(spark, written.get("tickets", []), surveyor.result())


def _write(folder: str, plan: Plan, blocks: Blocks) -> Sums:
    stem, surveyor = os.path.join(folder, uuid.uuid4().hex), Surveyor(plan, CANDIDATE_RATE)
    path, survey, tickets, offset = f"{stem}.rows", f"{stem}.survey", [], 0
    for features, block in blocks:
        order = row_order(len(features))  # laid out once, for the survey and all passes
        rows = surveyor.admit(Rows(np.asarray(block.x, order=order), block.w), features)
        if len(rows):
            arrays = [array.ravel(order) for array in (rows.x, rows.w) if array is not None]
            if not _append(path, arrays):
                return {"unwritten": 1}
            tickets.append(Ticket(path, offset, len(rows), rows.w is not None))
            offset += sum(array.nbytes for array in arrays)
    if not _append(survey, [pickle.dumps(surveyor.result(), protocol=5)]):
        return {"unwritten": 1}
    return {"tickets": tickets, "surveys": [survey]}


def _append(path: str, buffers: list[Any]) -> bool:
    try:
        with open(path, "ab") as file:
            file.writelines(buffers)
    except OSError:
        return False
    return True


def _on_tickets(summand: Summand, width: int, tickets: list[Ticket]) -> Sums:
    return summand(_redeem(ticket, width) for ticket in tickets)


def _redeem(ticket: Ticket, width: int) -> Rows:
    path, offset, rows, weighted = ticket
    cells = np.fromfile(path, count=rows * (width + weighted), offset=offset)
    x, w = np.split(cells, [rows * width])
    return Rows(x.reshape(rows, width, order=row_order(width)), w if weighted else None)
