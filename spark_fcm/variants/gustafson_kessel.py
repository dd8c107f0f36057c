"""Gustafson-Kessel (1979): each cluster is an ellipsoid, and all have the same volume.

    F = Σ w uᵐ (z − v)(z − v)ᵀ / W        D = (z − v)ᵀ A (z − v)        A = det(F)^(1/p)·F⁻¹

The state has each cluster's "roots", the symmetric R with R·R = A, and "volumes", det(F)^(1/p).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spark_fcm.core.anderson import settle
from spark_fcm.core.descent import Stop
from spark_fcm.core.geometry import Euclidean
from spark_fcm.core.membership import Fuzzy
from spark_fcm.core.points import Points
from spark_fcm.core.relocation import lloyd, two_nearest
from spark_fcm.core.rows import Array, generator
from spark_fcm.core.seeding import fcm_plus_plus
from spark_fcm.core.sums import State, Sums
from spark_fcm.core.variant import Variant
from spark_fcm.variants.subsample import fullest

_THINNEST = 1e-6  # an ellipsoid's least variance, as a share of its largest


@dataclass(frozen=True)
class Ellipsoids(Euclidean, tag="ellipsoids"):
    """A row with missing cells is measured on the others, as if completed in the best way."""

    spherical: ClassVar[bool] = False

    def start(self, centers: Array, sample: Points) -> State:
        k, p = centers.shape
        return {"centers": centers, "roots": np.tile(np.eye(p), (k, 1, 1)), "volumes": np.zeros(k)}

    def starts(self, sample: Points, place: Callable[[Points], Array]) -> list[State]:
        """Round clusters cut across long ones, so the centres are placed under three metrics."""
        centers = place(sample)
        starts, enough = [self.start(centers, sample)], 5 * (centers.size + len(centers))
        if len(sample) < enough:  # among so few rows, chance offers thinner shapes than the real
            return starts
        if sample.gaps is not None:
            sample = sample[fullest(sample.gaps.sum(axis=0), enough)]
        z = sample.filled(centers, two_nearest(centers, sample)[0]).z
        for root in _metrics(z, sample.weights, len(centers)):
            start = self.start(place(Points.of(z @ root, sample.w)) @ np.linalg.inv(root), sample)
            starts.append({**start, "roots": start["roots"] @ root})
        hard = Variant(geometry=self, rule=Fuzzy(1.0))
        return [settle(hard, start, sample, Stop(1e-3), 20).best.update for start in starts]

    def distances(self, state: State, points: Points) -> Array:
        d = np.empty((len(state["centers"]), len(points)))
        for own, center, root in zip(d, state["centers"], state["roots"], strict=True):
            offsets = points.table[:-2] - center[:, None]
            if points.gaps is not None:
                _complete(offsets, points.gaps, root @ root)
            turned = root @ offsets
            np.einsum("pn,pn->n", turned, turned, out=own)
        return d

    def sums_at(self, state: State, points: Points, pull: Array) -> Sums:
        """S, W, and Q = Σ w uᵐ z zᵀ. Missing cells enter with their conditional mean and spread."""
        k, p = state["centers"].shape
        sums = {"S": np.empty((k, p)), "W": pull.sum(axis=1), "Q": np.zeros((k, p, p))}
        for j, (center, root) in enumerate(zip(state["centers"], state["roots"], strict=True)):
            z = points.table[:-2]
            if points.gaps is not None:
                z = z - center[:, None]
                sums["Q"][j] = _complete(z, points.gaps, root @ root, state["volumes"][j] * pull[j])
                z += center[:, None]
            sums["S"][j] = z @ pull[j]
            sums["Q"][j] += (z * pull[j]) @ z.T
        return sums

    def update(self, state: State, sums: Sums) -> State:
        """A cluster with no weight or no spread keeps its shape."""
        centers = Euclidean().update(state, sums)["centers"]
        weight = np.where(sums["W"] > 0, sums["W"], np.inf)[:, None, None]
        roots, volumes = _shapes(_scatter(centers, sums) / weight)
        spread = volumes > 1e-14 * np.einsum("kp,kp->k", centers, centers)
        roots[~spread] = state["roots"][~spread]
        return {**state, "centers": centers, "roots": roots, "volumes": volumes * spread}

    def admit(self, state: State) -> State:
        values, axes = np.linalg.eigh(state["roots"])
        roots, _ = _roots(np.maximum(abs(values), 1e-100) ** -2, axes)
        return {**state, "roots": roots, "volumes": np.maximum(state["volumes"], 0)}

    def change(self, old: State, new: State, sums: Sums) -> float:
        before, after = (state["roots"] @ state["roots"] for state in (old, new))
        step = new["centers"] - old["centers"]
        slope = sums["W"][:, None] * (old["centers"] + new["centers"]) - 2 * sums["S"]
        moving = np.einsum("kp,kpq,kq->", step, before, slope)
        return float(moving + np.sum((after - before) * _scatter(new["centers"], sums)))


def _scatter(centers: Array, sums: Sums) -> Array:
    """Σ w uᵐ (z − v)(z − v)ᵀ: (k, p, p)."""
    cross = centers[:, :, None] * (sums["S"] - sums["W"][:, None] * centers / 2)[:, None, :]
    return sums["Q"] - cross - cross.transpose(0, 2, 1)


def _shapes(covariances: Array) -> tuple[Array, Array]:
    return _roots(*np.linalg.eigh(covariances))


def _roots(variances: Array, axes: Array) -> tuple[Array, Array]:
    """R and the volume of each ellipsoid, from its variances along its axes."""
    least = np.maximum(_THINNEST * variances.max(axis=1, keepdims=True), np.finfo(float).tiny)
    logs = np.log(np.maximum(variances, least))
    log_volume = logs.mean(axis=1, keepdims=True)
    stretched = axes * np.exp((log_volume - logs) / 2)[:, None, :]
    return stretched @ axes.transpose(0, 2, 1), np.exp(log_volume[:, 0])


def _complete(offsets: Array, gaps: Array, metric: Array, doubt: Array | None = None) -> Array:
    """Fill the gaps of (p, n) offsets, in place, with the values that make D least.

    Returns Σ doubt·(A among a row's missing cells)⁻¹, which is those cells' scatter around them.
    """
    p = len(metric)
    offsets *= 1 - gaps
    slope, counts, scatter = metric @ offsets, gaps.sum(axis=0), np.zeros(p * p)
    for count in np.unique(counts[counts > 0]).astype(int):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, 1 + len(alike) * count**2 // 2**20):
            cells = np.nonzero(gaps.T[rows])[1].reshape(-1, count)
            pairs = cells[:, :, None] * p + cells[:, None, :]
            inverse = 1 / metric.take(pairs) if count == 1 else np.linalg.inv(metric.take(pairs))
            missing = cells, rows[:, None]
            offsets[missing] = -np.einsum("nab,nb->na", inverse, slope[missing])
            if doubt is not None:
                spread = inverse * doubt[rows, None, None]
                scatter += np.bincount(pairs.ravel(), spread.ravel(), p * p)
    return scatter.reshape(p, p)


def _metrics(z: Array, weights: Array, k: int) -> Iterator[Array]:
    """The R that makes the whole sample round, and then one that makes small pieces of it round."""

    def rounding(residuals: Array) -> Array:
        return _shapes(((residuals.T * weights) @ residuals)[None])[0][0]

    root = rounding(z - weights @ z / weights.sum())
    yield root
    count, rng = min(5 * k, len(z) // (z.shape[1] + 1)), generator(len(z))
    pieces = fcm_plus_plus(Points.of(z @ root, weights), max(count, 2), rng) @ np.linalg.inv(root)
    for _ in range(12):
        turned = Points.of(z @ root, weights)
        centers = lloyd(pieces @ root, turned, rng, most=1)[0]
        pieces = centers @ np.linalg.inv(root)
        root = rounding(z - pieces[two_nearest(centers, turned)[0]])
    yield root
