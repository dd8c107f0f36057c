"""Mini-batch: which partitions to read next, and when enough have been read."""

import math
from dataclasses import replace

import numpy as np

from spark_fcm.core.dataset import Dataset
from spark_fcm.core.drafting import hard_starts
from spark_fcm.core.errors import DataError
from spark_fcm.core.problem import Problem
from spark_fcm.core.relocation import lloyd
from spark_fcm.core.rows import Array, Rows, generator
from spark_fcm.core.settings import Settings
from spark_fcm.core.variant import K_MEANS

_REGRET = 0.003


def draw_batches(count: int, fraction: float, seed: int) -> list[list[int]]:
    """All of `count` partitions, in batches of about that fraction.

    Each batch takes one partition from every run of neighbours, so it spans a sorted input.
    """
    rng = generator(seed, 6)
    runs = [
        rng.permutation(run)
        for run in np.array_split(np.arange(count), math.ceil(count * fraction - 1e-9))
    ]
    return [[int(run[turn]) for run in runs if turn < len(run)] for turn in range(len(runs[0]))]


class Agreement:
    """Whether a fresh batch agrees with the centres of those before it, judged on the sample."""

    def __init__(self, settings: Settings) -> None:
        self._settings = replace(settings, initial_centers=None, init_mode="fcm++", num_restarts=1)
        self._centers: Array | None = None

    def holds(self, so_far: Dataset) -> bool:
        """True if the earlier centres serve all rows read so far about as well as new ones do."""
        try:
            problem = Problem.of(so_far, self._settings, K_MEANS)
        except DataError:  # too few rows yet; if that stays so, the fit says it
            return False
        variant, points, k = problem.variant, problem.points, self._settings.k
        rng = generator(self._settings.seed, 7)
        centers, cost = lloyd(hard_starts(problem)[0]["centers"], points, rng, tol=1e-4)
        earlier, self._centers = self._centers, variant.unscaled(centers)
        if earlier is None:
            return False
        earlier_cost = variant.sums({"centers": variant.embed(Rows(earlier)).z}, points)["J"]
        # Centres fitted to n sampled rows flatter them by about k/n, and others miss by as much.
        return bool(earlier_cost <= cost * (1 + _REGRET + 2 * min(k / len(points), _REGRET)))
