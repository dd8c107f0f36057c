"""The map: a sample of the rows, on the plane where the clusters lie furthest apart."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from spark_fcm.core.model import Model
from spark_fcm.core.naming import NOTABLE, shortened, traits
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.scaling import signed_log
from spark_fcm.report.profile import Profile

MOST_MARKS = 100  # beyond so many clusters, their numbers would cover the map
_CELLS = 2**22
_OF_EACH = 30  # rows, so that a small cluster has a place too
_STEPS = np.array(sorted(product(range(-12, 13), repeat=2), key=lambda step: math.hypot(*step)))


@dataclass(frozen=True)
class Plane:
    """`depth` is how deeply a row is coloured: faintly on a border, and fully on a centre."""

    points: Array  # (n, 2)
    weights: Array
    labels: Array
    depth: Array
    titles: tuple[str, str]
    in_units: bool  # the axes are the features themselves

    @staticmethod
    def of(profile: Profile, most: int) -> "Plane":
        """Of about `most` rows, from the clusters whose figures the profile shows."""
        model, width = profile.model, len(profile.model.features)
        rows = _thinned(profile, min(most, _CELLS // width))
        rows = Rows(rows.x[:, :width], rows.w)
        values = signed_log(rows.x, model.variant.logged)
        scores = model.score(rows.x, ("prediction", "top", "margin")).values
        labels, top = scores["prediction"], scores["top"]
        names = [shortened(name, 28) for name in model.features]
        if width <= 2:
            points = np.column_stack([values, top])[:, :2]
            titles = [
                f"log of {n}" if i in model.variant.logged else n for i, n in enumerate(names)
            ]
            titles.append("largest membership")
        else:
            points = _projected(model, rows, labels)
            leanings = _correlations(points, values)
            signs = np.where(leanings.max(axis=1) >= -leanings.min(axis=1), 1, -1)
            points *= signs
            titles = [_title(leaning, names) for leaning in leanings * signs[:, None]]
        seen = ~np.isnan(points).any(axis=1)
        parts = (points, rows.weights, labels, 0.2 + 0.8 * (scores["margin"] / top) ** 2)
        points, weights, labels, depth = (part[seen] for part in parts)
        return Plane(points, weights, labels, depth, (titles[0], titles[1]), width <= 2)

    @cached_property
    def places(self) -> dict[int, Array]:
        """The middle of each cluster."""
        clusters = np.unique(self.labels).tolist()
        return {j: np.median(self.points[self.labels == j], axis=0) for j in clusters}

    @property
    def bounds(self) -> Array:
        """The lower and the upper corner. A few far rows would squash all others into a dot."""
        if not len(self.points):
            return np.array([[0.0, 0.0], [1.0, 1.0]])
        low, high = np.quantile(self.points, [0.005, 0.995], axis=0)
        margin = 0.06 * np.where(high > low, high - low, np.maximum(abs(low), 1))
        return np.array([low - margin, high + margin])

    def marks(self, size: Array, gap: float) -> dict[int, Array]:
        """Where the clusters' numbers go on a picture of this size, `gap` apart where they fit."""
        (low, high), taken = self.bounds, np.empty((0, 2))
        for place in self.places.values():
            wanted = (place - low) / (high - low) * size
            tries = np.clip(wanted + _STEPS * gap / 3, gap / 2, size - gap / 2)
            room = np.linalg.norm(tries[:, None] - taken, axis=2).min(axis=1, initial=gap)
            taken = np.vstack([taken, tries[room.argmax()]])
        return dict(zip(self.places, taken, strict=True))


def _thinned(profile: Profile, most: int) -> Rows:
    members, parts = profile.members, [profile.sample[:0]]
    for j in profile.described:
        own = np.flatnonzero(members.labels == j)
        own = own[np.argsort(-members.keys[own])]
        count = max(round(most * profile.shares[j]), _OF_EACH)
        rows, threshold = profile.sample[own[:count]], members.keys[own[count:]].max(initial=0)
        parts.append(Rows(rows.x, np.maximum(rows.weights, threshold)))
    return Rows.join(parts)


def _projected(model: Model, rows: Rows, labels: Array) -> Array:
    """On the centres' principal axes. Where they span no plane, the rows' own spread decides."""
    if not len(rows):
        return np.empty((0, 2))
    centers = model.state["centers"]
    z = model.variant.embed(rows).filled(centers, labels).z
    shares = np.bincount(labels, rows.weights, model.k) / rows.weights.sum()
    middle = shares @ centers
    some = z[:: len(z) // 200 + 1] - middle
    spread = np.vstack([np.sqrt(shares)[:, None] * (centers - middle), 1e-4 * some])
    points = (z - middle) @ np.linalg.svd(spread, full_matrices=False)[2][:2].T
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])


def _correlations(points: Array, values: Array) -> Array:
    """Of each axis with each feature: (2, p)."""

    def standard(table: Array) -> Array:
        mean = np.nansum(table, axis=0) / np.maximum((~np.isnan(table)).sum(axis=0), 1)
        centered = np.nan_to_num(table - mean)
        return centered / np.maximum(np.linalg.norm(centered, axis=0), 1e-300)

    return standard(points).T @ standard(values)


def _title(leaning: Array, names: list[str]) -> str:
    if abs(leaning).max() < NOTABLE:
        return "a blend of many columns"
    return ", ".join(
        f"{'more' if leaning[i] > 0 else 'less'} {names[i]}" for i in traits(leaning, 2)
    )
