"""Where the passes over all rows start: seeding, restarts and the choice of m, on the sample."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import compress, pairwise

import numpy as np

from spark_fcm.core import fuzzifier
from spark_fcm.core.anderson import settle
from spark_fcm.core.descent import Descent, Stop
from spark_fcm.core.fuzzifier import LADDER, Separation
from spark_fcm.core.problem import Problem
from spark_fcm.core.relocation import lloyd, place, reseed, twins, two_nearest
from spark_fcm.core.rows import generator
from spark_fcm.core.sums import State
from spark_fcm.core.variant import Variant

_TRIAL = Stop(1e-4)
_RESTART_CELLS = 400_000  # rows × clusters over all starts: about a tenth of a second


@dataclass(frozen=True)
class Draft:
    """A start.

    With a `separation`, its m holds only while the centres keep that far apart. After passes over
    all rows it has their `history` of J, and the share of J that it should leave to gain.
    """

    variant: Variant
    state: State
    m_reason: str
    keeps_order: bool = False
    separation: Separation | None = None
    history: list[float] = field(default_factory=list)
    outlook: float | None = None

    def fails(self, state: State, share: float = fuzzifier.KEPT_ON_ALL_ROWS) -> bool:
        return self.separation is not None and bool(self.separation.merged(state, share).any())


def hard_starts(problem: Problem) -> list[State]:
    """The different hard clusterings that the restarts find, the best first."""
    settings, variant, seeds = problem.settings, problem.variant, problem.seeds
    rng = generator(settings.seed, 3)
    if settings.initial_centers is not None:
        centers, _ = lloyd(problem.embed_centers(settings.initial_centers), seeds, rng, most=40)
        return [variant.geometry.start(centers, seeds)]
    placing = partial(place, k=settings.k, rng=rng, mode=settings.init_mode)
    found: list[tuple[float, State]] = []
    affordable = int(np.clip(_RESTART_CELLS // (len(seeds) * settings.k), 2, 12))
    for done in range(1, (settings.num_restarts or affordable) + 1):
        for state in variant.geometry.starts(seeds, placing):
            found.append((variant.plain(1.0).sums(state, seeds)["J"], state))
        found.sort(key=lambda start: start[0])
        differs = [True, *(b > a * (1 + 1e-4) for (a, _), (b, _) in pairwise(found))]
        if not settings.num_restarts and done == 2 and not all(differs[:2]):  # the two agree
            break
    return [state for _, state in compress(found, differs)][: settings.num_restarts or 3]


def drafts(problem: Problem, starts: list[State] | None = None) -> Iterator[Draft]:
    """A draft for each m that holds on the sample, the fuzziest first. There is at least one."""
    settings = problem.settings
    given = settings.initial_centers
    if given is not None and settings.m != "auto":
        yield _from_given(problem, float(settings.m), _as_set(settings.m))
        return
    starts = starts or hard_starts(problem)
    for m in LADDER if settings.m == "auto" else [float(settings.m)]:
        guarded = settings.m == "auto" and m != LADDER[-1]
        reason = fuzzifier.explain(m) if settings.m == "auto" else _as_set(m)
        draft = _best_start(problem, starts, m, reason, guarded)
        if draft is not None:
            yield draft if given is None else _from_given(problem, m, reason)


def revived(problem: Problem, variant: Variant, state: State) -> State:
    """`state`, with centres that coincide or have no rows moved to costly rows."""
    centers, points = state["centers"], problem.points
    idle = twins(centers, 1e-24 * problem.variance)
    if problem.settings.solver == "classic":  # it follows the textbook wherever that can move
        idle |= variant.sums(state, points)["W"] == 0
    elif problem.data.survey.is_complete or len(points) >= 100 * len(centers):
        idle |= np.bincount(two_nearest(centers, points)[0], minlength=len(centers)) == 0
    if not idle.any():
        return state
    rng = generator(problem.settings.seed, 4)
    moved = {**state, "centers": reseed(centers, idle, problem.seeds, rng)}
    return variant.geometry.admit(moved)


def sample_share(problem: Problem) -> float:
    complete = problem.data.survey.is_complete
    return fuzzifier.KEPT_ON_ALL_ROWS if complete else fuzzifier.KEPT_ON_A_SAMPLE


def _as_set(m: float | str) -> str:
    return f"m is {m:g}, as set."


def _best_start(
    problem: Problem, starts: list[State], m: float, reason: str, guarded: bool
) -> Draft | None:
    """The start that reaches the best J at this m. None if the first one's centres merge."""
    plain, share = problem.variant.plain(m), sample_share(problem)
    trials: list[tuple[Descent, State, Separation | None]] = []
    for start in starts:
        separation = Separation.of(start["centers"]) if guarded else None
        merged = partial(Draft(plain, start, reason, separation=separation).fails, share=share)
        descent = settle(plain, start, problem.seeds, _TRIAL, 50, merged)
        if not merged(descent.best.update):
            trials.append((descent, start, separation))
        elif not trials:
            return None
    descent, start, separation = min(trials, key=lambda trial: trial[0].best.sums["J"])
    variant, state = _calibrated(problem, m, descent.best.update)
    if problem.settings.solver == "classic":
        state = {**state, **start}
    return Draft(variant, state, reason, separation=separation)


def _from_given(problem: Problem, m: float, reason: str) -> Draft:
    centers = problem.embed_centers(problem.settings.initial_centers or [])
    geometry = problem.variant.geometry
    variant, state = _calibrated(problem, m, geometry.start(centers, problem.seeds))
    return Draft(variant, revived(problem, variant, state), reason, keeps_order=True)


def _calibrated(problem: Problem, m: float, state: State) -> tuple[Variant, State]:
    variant = problem.variant.with_m(m)
    # Given centres may be rough. Only a rule that asks for the distances pays for this fit.
    fitted = cache(lambda: settle(variant.plain(m), state, problem.seeds, _TRIAL, 50).best.update)
    rule, start = variant.rule.calibrate(
        state, problem.points, lambda points: variant.geometry.distances(fitted(), points)
    )
    return replace(variant, rule=rule), start
