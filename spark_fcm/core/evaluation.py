"""The indices of given memberships. The centres are those that the memberships imply."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from spark_fcm.core.errors import DataError
from spark_fcm.core.geometry import Euclidean
from spark_fcm.core.points import Points, tile_size
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.screening import screen
from spark_fcm.core.sums import Sums, total
from spark_fcm.core.validity import HardClusters, indices, tally
from spark_fcm.core.variant import Variant

Blocks = Iterable[tuple[list[str], Rows]]
"""Each row holds its features, followed by its k memberships."""


def evaluate(
    scan: Callable[[Callable[[Blocks], Sums]], Sums], space: Variant, k: int
) -> dict[str, float | None]:
    """Every index, in two scans. `space` gives m, the scaling and the feature map."""
    first = scan(partial(_center_sums, space, k))
    if not first:
        raise DataError("There are no rows with memberships to evaluate.")
    sums = first["sums"]
    centers = Euclidean().update({"centers": np.zeros_like(sums["S"])}, sums)["centers"]
    unit = min(*first["least_weights"], 1.0)
    second = scan(partial(_index_sums, space, centers, HardClusters.of(first["hard"], unit)))
    return indices(centers, {"J": second["J"], "W": sums["W"]}, second, unit)


def _tiles(space: Variant, k: int, blocks: Blocks) -> Iterator[tuple[Points, Array]]:
    for names, block in blocks:
        block = screen(block, names, "keep", "The weight column")[0]
        scored = block[~np.isnan(block.x[:, -k:].sum(axis=1))]
        for rows in scored.blocks(tile_size(k, len(names))):
            yield space.embed(Rows(rows.x[:, :-k], rows.w)), np.ascontiguousarray(rows.x[:, -k:].T)


def _center_sums(space: Variant, k: int, blocks: Blocks) -> Sums:
    def sums(tile: Points, u: Array) -> Sums:
        own = Euclidean().sums(tile, tile.weighted(u**space.rule.m))
        centers = Euclidean().update({"centers": np.zeros_like(own["S"])}, own)["centers"]
        hard = tally(tile, u, centers, None)["hard"]  # the tile's own centres fill its gaps
        return {"sums": own, "hard": hard, "least_weights": [tile.weights.min()]}

    found = total(sums(*each) for each in _tiles(space, k, blocks))
    return {**found, "least_weights": [min(found["least_weights"])]} if found else {}


def _index_sums(space: Variant, centers: Array, hard: HardClusters, blocks: Blocks) -> Sums:
    def sums(tile: Points, u: Array) -> Sums:
        cost = (u**space.rule.m * tile.distances(centers)).sum(axis=0)
        return {"J": tile.total(cost), **tally(tile, u, centers, hard)}

    return total(sums(*each) for each in _tiles(space, len(centers), blocks))
