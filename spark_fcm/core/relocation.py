"""The hard clustering that a fit starts from, freed from its local minima."""

import numpy as np

from spark_fcm.core.points import Points, center_gaps, winners
from spark_fcm.core.rows import Array
from spark_fcm.core.seeding import SEEDERS, extend
from spark_fcm.core.variant import K_MEANS


def place(points: Points, k: int, rng: np.random.Generator, mode: str = "fcm++") -> Array:
    """k centres of a hard clustering of the points."""
    # k centres span fewer than k directions. The others cost time, and their noise adds minima.
    directions = k + 24
    if points.z.shape[1] > 2 * directions:
        mean, axes = _principal_axes(points, directions, rng)
        projected = Points.of(points.z @ axes - mean @ axes, points.w)
        centers = mean + place(projected, k, rng, mode) @ axes.T
    else:
        centers, cost = lloyd(SEEDERS[mode](points, k, rng), points, rng)
        if mode == "fcm++":
            centers = _relocate(centers, cost, points, rng)
    return lloyd(centers, points, rng, tol=1e-4, most=40)[0]


def _principal_axes(points: Points, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The mean, and (p, count) orthonormal axes that hold most of the spread, by power steps."""
    shares = points.weights / points.weights.sum()
    mean = shares @ points.z
    axes = rng.standard_normal((len(mean), count))
    for _ in range(3):
        along = points.z @ axes - mean @ axes
        axes = np.linalg.qr(points.z.T @ (shares[:, None] * along))[0]
    return mean, axes


def lloyd(
    centers: Array, points: Points, rng: np.random.Generator, tol: float = 1e-3, most: int = 12
) -> tuple[Array, float]:
    """The centres after some steps of k-means, and a bound on their cost."""
    state = {"centers": centers}
    for _ in range(most):
        sums = K_MEANS.sums(state, points)
        update = K_MEANS.geometry.update(state, sums)
        gain = -K_MEANS.geometry.change(state, update, sums)
        state = update
        if not sums["W"].all():
            state = {"centers": reseed(state["centers"], sums["W"] == 0, points, rng)}
        elif gain <= tol * sums["J"] / 2:
            break
    return state["centers"], sums["J"] - gain


def reseed(centers: Array, idle: Array, points: Points, rng: np.random.Generator) -> Array:
    """Move the `idle` centres to costly rows. The others keep their places and numbers."""
    idle = idle.copy()
    idle[0] &= not idle.all()
    moved = centers.copy()
    moved[idle] = extend(centers[~idle], points, int(idle.sum()), rng)[(~idle).sum() :]
    return moved


def twins(centers: Array, within: float) -> Array:
    """Which centres lie within this squared distance of an earlier one."""
    return np.tril(center_gaps(centers) <= within).sum(axis=1) > 0


def two_nearest(centers: Array, points: Points) -> tuple[Array, Array, Array]:
    """For each row: its nearest centre, the runner-up, and how much farther that one is."""
    parts = []
    for tile in points.tiles(len(centers)):
        d = tile.distances(centers)
        first = winners(d, nearest := d.min(axis=0))
        d[first, np.arange(len(tile))] = np.inf
        second = winners(d, next_nearest := d.min(axis=0))
        parts.append((first, second, next_nearest - nearest))
    first, second, margin = map(np.concatenate, zip(*parts, strict=True))
    return first, second, margin


def _relocate(centers: Array, cost: float, points: Points, rng: np.random.Generator) -> Array:
    """Add centres where the cost is high, drop those missed least, and keep what helps."""
    k = len(centers)
    count = min(max(3, k // 10), k, len(points) - k)
    for _ in range(30):
        if count < 1 or cost <= 0:
            break
        crowded, _ = lloyd(extend(centers, points, count, rng), points, rng, most=4)
        trial, trial_cost = lloyd(_drop(crowded, count, points), points, rng)
        if trial_cost > cost * (1 - min(2e-3, 0.05 / k)):  # too little for a mended cluster
            count //= 2
        if trial_cost < cost * (1 - 1e-9):
            centers, cost = trial, trial_cost
    return centers


def _drop(centers: Array, count: int, points: Points) -> Array:
    first, second, margin = two_nearest(centers, points)
    loss = np.bincount(first, points.weighted(margin), len(centers))
    # Of two centres that share a cluster, each is cheap to drop only while the other stays.
    needed = np.zeros(len(centers), bool)
    for _ in range(count):
        free = np.where(needed, np.inf, loss)
        gone = (free if np.isfinite(free).any() else loss).argmin()
        loss[gone] = np.inf
        if (first == gone).any():
            needed[np.bincount(second[first == gone]).argmax()] = True
    return centers[np.isfinite(loss)]
