"""The accelerated step: solve on the sample, corrected by the last full pass.

At the visited state V, the sample's sums differ from those of all rows. That difference is held
fixed, like k phantom rows, and added to the sample's sums wherever the centres go:

    sums(U) ≈ sample(U) + c·full(V) − sample(V)

So at V the corrected problem has the slope of the true one, and it stands still only where the true
one does. The sample supplies the curvature. The factor c ≥ 1 damps the step.
"""

import numpy as np

from spark_fcm.core.anderson import Anderson
from spark_fcm.core.descent import Descent, Stepper, Stop, Visit
from spark_fcm.core.points import Points
from spark_fcm.core.sums import State, Sums, add
from spark_fcm.core.variant import Variant

ROWS_PER_CLUSTER = 100  # with fewer, the sample misleads more than it guides
_INNER_STEPS = 10  # more would follow the sample's own chance structure too far


class Guided(Stepper):
    looks_ahead = True
    patience = 4

    def __init__(self, variant: Variant, sample: Points) -> None:
        self._variant, self._sample = variant, sample
        self._across_passes = Anderson(variant, memory=4)
        self._damping = 0.01
        self._gain = np.inf
        self._retreating = False

    def step(self, visit: Visit) -> State:
        if not self._variant.rule.descends and visit.gain > self._gain:
            self._damping = min(30 * self._damping, 100.0)
        self._gain, self._retreating = visit.gain, False
        target = self._solve(visit)
        self._damping /= 3
        return self._across_passes.extrapolate(visit, target)

    def retreat(self, best: Visit) -> State:
        """A shorter step or, if that failed too, the textbook's."""
        self._damping = min(10 * max(self._damping, 0.003), 100.0)
        textbook = self._across_passes.retreat(best)
        twice, self._retreating = self._retreating, True
        return textbook if twice else self._solve(best)

    def _solve(self, visit: Visit) -> State:
        variant = self._variant
        own = variant.sums(visit.state, self._sample)
        phantom = self._phantom(visit.sums, own)

        def corrected(state: State) -> Sums:
            sums = own if state is visit.state else variant.sums(state, self._sample)
            shift = variant.geometry.change(visit.state, state, phantom)
            return add(sums, {**phantom, "J": shift + visit.sums["J"] - own["J"]})

        stop = Stop(1e-3 * visit.gain / visit.sums["J"] if visit.sums["J"] > 0 else 1.0)
        anderson = Anderson(variant)
        anderson.looks_ahead = True
        inner = Descent(variant, visit.state, anderson, stop).run(corrected, _INNER_STEPS)
        return inner.best.update

    def _phantom(self, full: Sums, own: Sums) -> Sums:
        """c·full − own. Each phantom row has a positive weight, or its centre could run away."""
        excess = np.divide(own["W"], full["W"], out=np.ones(len(own["W"])), where=full["W"] > 0)
        c = (1 + self._damping) * np.maximum(excess, 1)
        scaled = {name: (value.T * c).T for name, value in full.items() if name != "J"}
        return add(scaled, {name: -value for name, value in own.items() if name != "J"})


def accelerated(variant: Variant, sample: Points, k: int, rows_drawn: int) -> Stepper:
    return Guided(variant, sample) if rows_drawn >= ROWS_PER_CLUSTER * k else Anderson(variant)
