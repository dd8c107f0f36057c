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
from spark_fcm.core.sums import State
from spark_fcm.variants.noise import Noise


@dataclass(frozen=True)
class Possibilistic(Noise, tag="possibilistic"):
    """`weight` is b and `exponent` η, or None to follow m. The state has each cluster's "gamma"."""

    weight: float = 1.0
    exponent: float | None = None

    @property
    def eta(self) -> float:
        # Where m had to be low, a soft typicality would pull the centres together again.
        return self.exponent or min(max(self.m, 1.2), 2.0)

    def calibrate(
        self, state: State, sample: Points, distances: Callable[[Points], Array]
    ) -> tuple[Self, State]:
        """γ = J/W of each cluster, in the fit without typicalities."""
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
        return replace(self, distance=noise.distance), {**state, "gamma": gamma}

    def assign(self, d: Array, state: State) -> Assignment:
        u, pull, cost = super().assign(d, state)
        typicality = 1 / (1 + self._odds(d, state))
        slope = self.weight * typicality ** (self.eta - 1)
        pull += slope * typicality
        # At the best t, b·t^η·D + γ·(1 − t)^η = b·t^(η−1)·D, which tends to γ.
        costs = np.where(typicality > 1e-100, slope * d, state["gamma"][:, None])
        return Assignment(u, pull, cost + costs.sum(axis=0))

    def anomaly(self, d: Array, state: State, typical: float) -> Array:
        """1 − the largest typicality."""
        odds = np.minimum(self._odds(d, state).min(axis=0), 1e100)
        return odds / (1 + odds)

    def details(self) -> dict[str, Any]:
        return {**super().details(), "typicality_exponent": self.eta}

    def _odds(self, d: Array, state: State) -> Array:
        """(1 − t)/t."""
        with np.errstate(over="ignore"):
            return (d * (self.weight / state["gamma"])[:, None]) ** (1 / (self.eta - 1))
