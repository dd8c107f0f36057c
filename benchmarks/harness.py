"""Timing contenders in turn, and printing each figure beside its target."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

_LONG = 8.0  # seconds: a run this long varies too little to be worth repeating


class Timing(NamedTuple):
    seconds: float
    result: Any


def timed(work: Callable[[], Any]) -> Timing:
    start = time.perf_counter()
    result = work()
    return Timing(time.perf_counter() - start, result)


@dataclass
class Bench:
    """`folder` keeps generated data between runs. At a `scale` below 1 the targets don't apply."""

    folder: Path
    scale: float = 1.0
    repeats: int = 3
    missed: list[str] = field(default_factory=list)

    def rows(self, count: int) -> int:
        return max(round(count * self.scale), min(count, 1000))

    def race(self, *contenders: Callable[[], Any]) -> list[Timing]:
        """Run each in turn, for several rounds. Gives each one's median time and last result."""
        runs: list[list[Timing]] = [[] for _ in contenders]
        for _ in range(self.repeats):
            for own, contender in zip(runs, contenders, strict=True):
                if not own or own[-1].seconds < _LONG:
                    own.append(timed(contender))
        return [Timing(statistics.median(t.seconds for t in own), own[-1].result) for own in runs]

    def faster(
        self, label: str, ours: Timing, peer: Timing, must: float | None = None, note: str = ""
    ) -> None:
        """We must be at least `must` times as fast as the peer."""
        ratio = peer.seconds / ours.seconds
        self.figure(label, ratio, "× as fast", least=must, note=_times(ours, peer, note))

    def within(
        self, label: str, ours: Timing, base: Timing, must: float | None = None, note: str = ""
    ) -> None:
        """We may take at most `must` times as long as the base."""
        ratio = ours.seconds / base.seconds
        self.figure(label, ratio, "× the time", most=must, note=_times(ours, base, note))

    def figure(
        self,
        label: str,
        value: float,
        unit: str,
        least: float | None = None,
        most: float | None = None,
        note: str = "",
    ) -> None:
        target = f"≥ {least:g}" if least is not None else "" if most is None else f"≤ {most:g}"
        met = (least is None or value >= least) and (most is None or value <= most)
        if target and self.scale >= 1:
            target += " met" if met else " MISSED"
            self.missed += [] if met else [label]
        print(f"{label:<62} {value:>8.3g}{unit:<11} {target:<13} {note}".rstrip(), flush=True)


def _times(ours: Timing, other: Timing, note: str) -> str:
    return f"{ours.seconds:.3g} s against {other.seconds:.3g} s" + (f"; {note}" if note else "")
