"""The choice of m: the fuzziest value at which the centres stay apart."""

from dataclasses import dataclass

from spark_fcm.core.points import center_gaps
from spark_fcm.core.rows import Array
from spark_fcm.core.sums import State

LADDER = (2.0, 1.7, 1.5, 1.4, 1.3, 1.2, 1.15, 1.1, 1.05, 1.03, 1.02, 1.01)
KEPT_ON_ALL_ROWS = 0.5
KEPT_ON_A_SAMPLE = 0.75  # chance separates the centres of a sample more than those of all rows


@dataclass(frozen=True)
class Separation:
    """Each centre's squared distance to its nearest neighbour in a hard clustering."""

    gaps: Array

    @staticmethod
    def of(hard_centers: Array) -> "Separation":
        return Separation(center_gaps(hard_centers).min(axis=0))

    def merged(self, state: State, share: float) -> Array:
        """Which centres have kept less than this share of that distance."""
        return center_gaps(state["centers"]).min(axis=0) < share**2 * self.gaps


def explain(m: float) -> str:
    if m == LADDER[0]:
        return "m is 2, the usual value: the centres stay apart at it."
    return f"m is {m:g}: at {LADDER[LADDER.index(m) - 1]:g} and above, centres start to merge here."
