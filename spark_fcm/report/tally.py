"""What one pass collects for a profile. All of it adds up over blocks, and all of it is bounded."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fcm.core.model import Model
from spark_fcm.core.naming import cluster_moments
from spark_fcm.core.rows import Array, Rows, generator
from spark_fcm.core.scaling import signed_log
from spark_fcm.core.screening import LARGEST, screen
from spark_fcm.core.sums import Sums, add
from spark_fcm.report.categories import Counts

BINS = 20  # of the largest membership, from 0 to 1
_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 2**23  # for each cluster, and for all together


class Block(NamedTuple):
    """Unscreened features with their weights, and the other columns of the same rows."""

    rows: Rows
    numbers: Array | None = None  # (n, q)
    categories: Sequence[pa.Array] = ()  # of text


def capacity(k: int, width: int) -> int:
    """The rows of each cluster that are kept for its medians."""
    return int(np.clip(_SAMPLE_CELLS // (k * width), 32, _SAMPLE_ROWS))


@dataclass(frozen=True)
class Members:
    """A priority sample of each cluster: its rows whose key, w/uniform, is above its threshold.

    A threshold of 0 means that the cluster is there whole.
    """

    rows: Rows
    labels: Array
    keys: Array
    thresholds: Array
    capacity: int

    @property
    def weights(self) -> Array:
        """What each row stands for."""
        return np.maximum(self.rows.weights, self.thresholds[self.labels])

    def __add__(self, other: "Members") -> "Members":
        return Members.join([self, other])

    @staticmethod
    def join(parts: list["Members"]) -> "Members":
        labels = np.concatenate([part.labels for part in parts])
        keys = np.concatenate([part.keys for part in parts])
        thresholds, most = np.max([part.thresholds for part in parts], axis=0), parts[0].capacity
        for j in np.flatnonzero(np.bincount(labels) > most):
            thresholds[j] = max(
                thresholds[j], np.partition(keys[labels == j], -most - 1)[-most - 1]
            )
        kept = keys > thresholds[labels]
        rows = Rows.join([part.rows[part.keys > thresholds[part.labels]] for part in parts])
        return Members(rows, labels[kept], keys[kept], thresholds, most)


def tally(model: Model, stream: int, blocks: Iterable[Block], training: bool = False) -> Sums:
    """The sums of one stream of blocks. Its number keeps its draws apart from the others'.

    The totals of the `training` rows are known, so a stream keeps only its part of the sample.
    """
    sums: Sums = {}
    held: list[Members] = []
    thresholds, waiting, rng = np.zeros(model.k), 0, generator(stream)
    if training:
        summary, most = model.summary, capacity(model.k, len(model.features))
        large = np.array(summary.cluster_sizes) > most
        thresholds = large * np.array(summary.cluster_weights) / (1.1 * most)
    for block in blocks:
        found, rows, labels = _block_sums(model, block)
        sums = add(sums, found)
        keys = rows.weights / (1 - rng.random(len(rows)))
        drawn = np.flatnonzero(keys > thresholds[labels])
        most = capacity(model.k, rows.x.shape[1])
        held.append(Members(rows[drawn], labels[drawn], keys[drawn], thresholds, most))
        if (waiting := waiting + len(drawn)) > model.k * most:
            held, waiting = [Members.join(held)], 0
            thresholds = held[0].thresholds
    return {**sums, "members": Members.join(held)} if held else sums


def _block_sums(model: Model, block: Block) -> tuple[Sums, Rows, Array]:
    """The sums, and the usable rows (features, then other numbers) with their clusters."""
    k, rows = model.k, block.rows
    scores, usable = model.score(rows.x, ("prediction", "runner_up", "top", "margin"))
    if rows.w is not None:
        screen(rows, model.features, model.handle_invalid, "The weight column")
        usable &= rows.w > 0
    if block.numbers is not None and block.numbers.size:
        numbers = np.where(abs(block.numbers) <= LARGEST, block.numbers, np.nan)
        rows = Rows(np.hstack([rows.x, numbers]), rows.w)
    categories = block.categories
    if not usable.all():
        rows, scores = rows[usable], {name: values[usable] for name, values in scores.items()}
        categories = [cells.filter(pa.array(usable)) for cells in categories]
    labels, top, w = scores["prediction"].astype(np.intp), scores["top"], rows.weights
    if not len(rows):
        return {"left_out": len(usable)}, rows, labels

    torn = scores["margin"] <= top / 2  # the runner-up has at least half as much
    bins = np.minimum(top * BINS, BINS - 1).astype(np.intp)
    sums = {
        "left_out": len(usable) - len(rows),
        "sizes": np.bincount(labels, minlength=k),
        "tops": np.bincount(labels * BINS + bins, w, k * BINS).reshape(k, BINS),
        "torn": np.bincount(labels * k + scores["runner_up"], w * torn, k * k).reshape(k, k),
        "moments": cluster_moments(rows, labels, k),
        "categories": {i: Counts.of(cells, labels, w, k) for i, cells in enumerate(categories)},
    }
    if len(logged := model.variant.logged):
        logs = Rows(signed_log(rows.x, logged), rows.w)
        sums["log_moments"] = cluster_moments(logs, labels, k)
    return sums, rows, labels
