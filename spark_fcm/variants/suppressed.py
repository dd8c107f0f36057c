"""Suppressed FCM (Fan, Zhen and Xie 2003): the winner takes a share of the other memberships."""

from dataclasses import dataclass

import numpy as np

from spark_fcm.core.membership import Assignment, Fuzzy, fuzzy_memberships
from spark_fcm.core.points import winners
from spark_fcm.core.rows import Array
from spark_fcm.core.sums import State


@dataclass(frozen=True)
class Suppressed(Fuzzy, tag="suppressed"):
    """With α = 1 − `share`, the nearest cluster gets 1 − α + αu and the others αu."""

    share: float = 0.0

    @property
    def descends(self) -> bool:
        return self.share == 1  # that is k-means; in between, no objective is being minimised

    def assign(self, d: Array, state: State) -> Assignment:
        u, pull, _ = fuzzy_memberships(d, self.m)
        winner = winners(d, d.min(axis=0)), np.arange(d.shape[1])
        alpha = 1 - self.share
        u *= alpha
        u[winner] += self.share
        pull *= alpha**self.m
        pull[winner] = u[winner] ** self.m
        return Assignment(u, pull, np.einsum("kn,kn->n", pull, d))
