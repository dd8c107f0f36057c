"""First centres: FCM++, density peaks, random rows and random memberships."""

from collections.abc import Callable

import numpy as np

from spark_fcm.core.points import Points
from spark_fcm.core.rows import Array
from spark_fcm.core.variant import K_MEANS


def draw(mass: Array, count: int, rng: np.random.Generator) -> Array:
    """Positions drawn in proportion to `mass`, with replacement."""
    reach = np.cumsum(mass)
    return np.minimum(reach.searchsorted(rng.random(count) * reach[-1], "right"), len(mass) - 1)


def extend(centers: Array, points: Points, count: int, rng: np.random.Generator) -> Array:
    """Add centres, each the best of a few rows drawn by their cost (greedy FCM++)."""
    nearest = K_MEANS.costs({"centers": centers}, points)
    trials = 2 + int(np.log(len(centers) + count))
    chosen = []
    for _ in range(count):
        candidates = draw(points.weighted(nearest), trials, rng)
        outcomes = np.minimum(points.distances(points.z[candidates]), nearest)
        best = (outcomes @ points.weights).argmin()
        nearest = outcomes[best]
        chosen.append(candidates[best])
    return np.vstack([centers, points.z[chosen]])


def fcm_plus_plus(points: Points, k: int, rng: np.random.Generator) -> Array:
    return extend(points.z[draw(points.weights, 1, rng)], points, k - 1, rng)


def density_peaks(points: Points, k: int, rng: np.random.Generator) -> Array:
    """Subtractive clustering: take the densest row, subtract its influence, and repeat."""
    few = points[np.sort(rng.permutation(len(points))[: max(2048, 4 * k)])]
    # The radius is that of a cluster: twice the typical distance among k well-spread centres.
    spread = K_MEANS.costs({"centers": fcm_plus_plus(few, k, rng)}, few)
    radius2 = 4 * few.total(spread) / few.weights.sum() or 1.0
    d = few.distances(few.z) / radius2
    potential = np.exp(-4 * d) @ few.weights
    peaks = []
    for _ in range(k):
        peak = potential.argmax()
        peaks.append(peak)
        potential -= max(potential[peak], 0) * np.exp(-4 * d[peak] / 1.5**2)
        potential[peak] = -np.inf
    return few.z[peaks]


def random_rows(points: Points, k: int, rng: np.random.Generator) -> Array:
    return points.z[np.argsort(rng.exponential(size=len(points)) / points.weights)[:k]]


def random_memberships(points: Points, k: int, rng: np.random.Generator) -> Array:
    """These all lie next to the mean. The hard steps that follow every start move them off it."""
    centers = np.empty((k, points.z.shape[1]))
    for center in centers:
        pull = points.weighted(rng.random(len(points)) ** 2)
        center[:] = pull @ points.z / pull.sum()
    return centers


SEEDERS: dict[str, Callable[[Points, int, np.random.Generator], Array]] = {
    "fcm++": fcm_plus_plus,
    "density": density_peaks,
    "random": random_rows,
    "random-membership": random_memberships,
}
