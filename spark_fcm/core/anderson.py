"""Anderson acceleration: the mixture of recent updates whose residuals cancel best."""

from collections import deque
from collections.abc import Callable

import numpy as np

from spark_fcm.core.descent import Descent, Stepper, Stop, Visit
from spark_fcm.core.points import Points
from spark_fcm.core.sums import State
from spark_fcm.core.variant import Variant


class Anderson(Stepper):
    def __init__(self, variant: Variant, memory: int = 8) -> None:
        self._variant = variant
        self._past: deque[tuple[State, State]] = deque(maxlen=memory + 1)
        self._stride = 1.0

    def step(self, visit: Visit) -> State:
        return self.extrapolate(visit, visit.update)

    def retreat(self, best: Visit) -> State:
        self._past.clear()
        self._stride = 1.0
        return best.update

    def extrapolate(self, visit: Visit, update: State) -> State:
        """Improve on `update`, the image of the visited state under some fixed-point map."""
        self._past.append((visit.state, update))
        # Without a falling J to check it against, a bad extrapolation would go unnoticed.
        if len(self._past) < 2 or not self._variant.rule.descends:
            return update
        mass = np.sqrt(np.maximum(visit.sums["W"], 0))[:, None]
        residuals = np.array(
            [(mass * (image["centers"] - state["centers"])).ravel() for state, image in self._past]
        )
        residual, others = residuals[-1], residuals[-1] - residuals[:-1]
        mix = np.linalg.lstsq(others @ others.T, others @ residual, rcond=1e-12)[0]
        images = [image for _, image in self._past][:-1]
        mixed = _mixture(update, images, mix)
        if (mass * (mixed["centers"] - visit.state["centers"])).ravel() @ residual > 0:
            self._stride = 1.0
        else:  # it points back, at a saddle that J is sliding off: lengthen the step instead
            self._stride = min(2 * self._stride, 64)
            mixed = _mixture(update, [visit.state], [1 - self._stride])
        return self._variant.geometry.admit(mixed)


def _mixture(base: State, others: list[State], shares: "np.ndarray | list[float]") -> State:
    return {
        name: value + np.tensordot(shares, [other[name] - value for other in others], 1)
        for name, value in base.items()
    }


def settle(
    variant: Variant,
    state: State,
    points: Points,
    stop: Stop,
    most: int = 200,
    abandon: Callable[[State], bool] = lambda state: False,
) -> Descent:
    """Iterate on points in this process."""
    descent = Descent(variant, state, Anderson(variant), stop)
    return descent.run(lambda state: variant.sums(state, points), most, abandon)
