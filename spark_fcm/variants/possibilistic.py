"""Possibilistic FCM (Pal, Pal, Keller and Bezdek 2005): memberships and typicalities together.

    t = 1 / (1 + (bD/γ)^(1/(η−1)))        J = Σ (uᵐ + b·t^η)·D + Σ γ·(1 − t)^η

A typicality says how well a row fits one cluster, whatever the others. As published, an outlier
still pulls each centre with k⁻ᵐ, however far it is, so here u is that of the noise cluster.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spark_fcm.core.membership import Assignment
from spark_fcm.core.points import Points
from spark_fcm.core.rows import Array
from spark_fcm.core.structure import even_rows
from spark_fcm.core.sums import State
from spark_fcm.variants.noise import Noise

_FOREIGN_PULL = 0.01  # by the typicalities of other clusters' rows, as a share of a cluster's W


@dataclass(frozen=True)
class Possibilistic(Noise, tag="possibilistic"):
    """`weight` is b and `exponent` η, or None to follow m.

    The state has each cluster's "spread", J/W, and its "gamma", which may be narrower.
    """

    weight: float = 1.0
    exponent: float | None = None

    @property
    def eta(self) -> float:
        # Where m had to be low, a soft typicality would pull the centres together again.
        return self.exponent or min(max(self.m, 1.2), 2.0)

    def calibrate(
        self, state: State, sample: Points, distances: Callable[[Points], Array]
    ) -> tuple[Self, State]:
        """γ = J/W of each cluster in the fit without typicalities, or less where it overlaps."""
        noise, _ = Noise(self.m, self.distance).calibrate(state, sample, distances)
        k = len(state["centers"])
        cost, weight = np.zeros(k), np.zeros(k)
        for tile in sample.tiles(k):
            d = distances(tile)
            pull = tile.weighted(noise.assign(d, state).pull)
            cost += np.einsum("kn,kn->k", pull, d)
            weight += pull.sum(axis=1)
        gamma = np.divide(cost, weight, out=np.zeros(k), where=weight > 0)
        gamma = np.maximum(gamma, 1e-12 * (gamma.max() or 1.0))  # a cluster may be one point
        d = distances(even_rows(sample, max(4096, 16 * k)))
        allowed = _FOREIGN_PULL * weight * d.shape[1] / sample.weights.sum()
        foreign = np.where(d > d.min(axis=0), d, np.inf)
        narrowed = np.array([*map(self._narrowed, gamma, foreign, allowed)])
        return replace(self, distance=noise.distance), {**state, "gamma": narrowed, "spread": gamma}

    def assign(self, d: Array, state: State) -> Assignment:
        u, pull, cost = super().assign(d, state)
        typicality = 1 / (1 + self._odds(d, state["gamma"][:, None]))
        slope = self.weight * typicality ** (self.eta - 1)
        pull += slope * typicality
        # At the best t, b·t^η·D + γ·(1 − t)^η = b·t^(η−1)·D, which tends to γ.
        costs = np.where(typicality > 1e-100, slope * d, state["gamma"][:, None])
        return Assignment(u, pull, cost + costs.sum(axis=0))

    def anomaly(self, d: Array, state: State, typical: float) -> Array:
        """1 − the largest typicality, at the γ that was not narrowed."""
        odds = np.minimum(self._odds(d, state["spread"][:, None]).min(axis=0), 1e100)
        return odds / (1 + odds)

    def details(self) -> dict[str, Any]:
        return {**super().details(), "typicality_exponent": self.eta}

    def _narrowed(self, gamma: float, foreign: Array, allowed: float) -> float:
        """A γ at which the rows of other clusters, at these D, pull no more than is allowed.

        Typicalities don't compete, so a wide cluster would slide onto a dense neighbour.
        """
        for _ in range(30):
            if self.weight * np.sum((1 + self._odds(foreign, gamma)) ** -self.eta) <= allowed:
                break
            gamma *= 0.8
        return gamma

    def _odds(self, d: Array, gamma: Array | float) -> Array:
        """(1 − t)/t."""
        with np.errstate(over="ignore"):
            return (d * (self.weight / gamma)) ** (1 / (self.eta - 1))
