"""The iteration, written once: weigh a state's sums, stop or choose the next state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spark_fcm.core.sums import State, Sums
from spark_fcm.core.variant import Variant

_ROUNDING = 1e-10  # J is known to about this share, when rows lie close to their centres


class Visit(NamedTuple):
    """A state, its sums, the textbook update from them, and the least that this update gains."""

    state: State
    sums: Sums
    update: State
    gain: float


class Stepper:
    """Chooses the next state. This one takes the textbook update."""

    looks_ahead = False
    """Whether a step goes so near the solution that its length shows how much is left to gain."""

    patience = np.inf
    """Steps after which J's valley counts as flat, and the textbook's gain decides the stop."""

    def step(self, visit: Visit) -> State:
        return visit.update

    def retreat(self, best: Visit) -> State:
        """The state to try after a step from `best` made J rise."""
        return best.update


@dataclass(frozen=True)
class Stop:
    """`spread` is the data's radius where the centres' movement decides, and None where J does."""

    tol: float
    spread: float | None = None

    def tightened(self) -> "Stop":
        """For data at hand, where further steps are nearly free."""
        return Stop(self.tol * (1e-6 if self.spread is None else 1e-3), self.spread)


class Descent:
    """Ask for `state`, tell its sums, and repeat until `converged`. `best` is the result."""

    best: Visit

    def __init__(self, variant: Variant, state: State, stepper: Stepper, stop: Stop) -> None:
        self.variant, self.state, self.stepper, self.stop = variant, state, stepper, stop
        self.history: list[float] = []
        self.converged = False
        self.remaining = np.inf  # what J is expected to fall by from `best`, as a share of it
        self._fall = np.inf

    def tell(self, sums: Sums) -> bool:
        """Take the sums at `state`. Returns whether that state is now the best."""
        geometry = self.variant.geometry
        before = self.history[-1] if self.history else np.inf
        speculative = bool(self.history) and self.state is not self.best.update
        rose = not sums["J"] <= before * (1 + 1e-14)
        if rose and speculative and self.variant.rule.descends:
            self.history.append(before)
            self.state = self.stepper.retreat(self.best)
            return False
        self.history.append(sums["J"])
        self._fall = abs(before - sums["J"])
        update = geometry.update(self.state, sums)
        gain = max(-geometry.change(self.state, update, sums), 0.0)
        self.best = Visit(self.state, sums, update, gain)
        self.state = self.stepper.step(self.best)
        # J's slope towards the update, times the length of the step that was chosen.
        beyond = max(geometry.change(update, self.state, sums), 0.0)
        flat = len(self.history) > self.stepper.patience
        self._expected = 1.2 * gain if flat else gain + np.sqrt(gain) * np.sqrt(beyond)
        self.remaining = self._expected / sums["J"] if sums["J"] > 0 else 0.0
        self.converged = self.meets(self.stop)
        return True

    def meets(self, stop: Stop) -> bool:
        centers, sums = self.best.state["centers"], self.best.sums
        if stop.spread is not None:
            step = np.linalg.norm(self.state["centers"] - centers, axis=1).max()
            return bool(step <= max(stop.tol, 1e-14) * stop.spread)
        noise = 1e-28 * (sums["W"] @ np.einsum("kp,kp->k", centers, centers))
        fell_little = self._fall <= max(stop.tol, _ROUNDING) * sums["J"] + noise
        little_left = self._expected <= stop.tol * sums["J"] / 2 + noise
        return bool(little_left and (fell_little or self.stepper.looks_ahead))

    def run(
        self,
        evaluate: Callable[[State], Sums],
        most: int,
        abandon: Callable[[State], bool] = lambda state: False,
    ) -> "Descent":
        """Iterate in this process, for `most` steps or until a state is to be abandoned."""
        while len(self.history) < most and not self.converged:
            if self.tell(evaluate(self.state)) and abandon(self.best.state):
                break
        return self
