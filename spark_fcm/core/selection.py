"""The choice of k. All candidates share one sample, one m and the same passes."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from spark_fcm.core.conclusion import conclude, totals
from spark_fcm.core.dataset import Dataset
from spark_fcm.core.display import Table, Tabular
from spark_fcm.core.drafting import drafts, hard_starts
from spark_fcm.core.errors import SettingsError
from spark_fcm.core.model import Model
from spark_fcm.core.own_measures import likelihood, without_noise
from spark_fcm.core.points import Points
from spark_fcm.core.problem import Problem
from spark_fcm.core.questions import converse
from spark_fcm.core.settings import Settings
from spark_fcm.core.solver import Solution, Solver
from spark_fcm.core.sums import State
from spark_fcm.core.validity import HardClusters, indices, tally_points
from spark_fcm.core.variant import Variant

log = logging.getLogger(__name__)
RANKING_TOL = 2e-3  # enough to rank the candidates; only the winner goes on to `tol`

Indices = dict[str, float | None]
M = TypeVar("M")


@dataclass(frozen=True)
class Selection(Tabular, Generic[M]):
    """`table` has a row for each k: its "objective" J, every index, and "recommended"."""

    best_k: int
    best_model: M
    table: list[dict[str, Any]]

    def to_table(self) -> Table:
        rows = [list(row.values()) for row in self.table]
        return Table(list(self.table[0]), rows, f"k={self.best_k} is recommended")


def candidates(settings: Settings, ks: Iterable[int]) -> list[int]:
    """The checked values of k, in rising order."""
    checked = sorted({Settings.options()["k"].parse(k) for k in ks})
    if not checked:
        raise SettingsError("The search needs at least one value of k.")
    for name in ("initial_centers", "warm_start", "checkpoint_dir"):
        if getattr(settings, name) is not None:
            param = Settings.options()[name].param
            raise SettingsError(f"{param} belongs to one k, so it can't be set in a search for k.")
    return checked


def recommend(measured: dict[int, Indices]) -> int:
    """The larger of two indices' choices: each one's usual mistake is too few clusters."""

    def choice(index: str) -> int:
        # Calinski-Harabasz is undefined, for being infinite, when every row is on its centre.
        undefined = np.inf if index == "calinski_harabasz" else -np.inf
        return max(
            measured, key=lambda k: v if (v := measured[k][index]) is not None else undefined
        )

    return max(choice("fuzzy_silhouette"), choice("calinski_harabasz"))


def search(
    data: Dataset, settings: Settings, variant: Variant, ks: list[int]
) -> tuple[Model, list[dict[str, Any]]]:
    """The model at the recommended k, and a row of J and the indices for each k."""
    problems = _problems(data, settings, variant, ks)
    starts = {k: hard_starts(problem) for k, problem in problems.items()}
    # m is chosen where the hard clustering is best, because one surplus centre can force it down.
    likely = recommend(
        {k: _hard_indices(p.variant, starts[k][0], p.seeds) for k, p in problems.items()}
    )
    chosen = next(drafts(problems[likely], starts[likely]))
    m = chosen.variant.rule.m
    log.info("Comparing %d values of k at m=%g", len(problems), m)
    tol = settings.tol if data.survey.is_complete else max(settings.tol, RANKING_TOL)
    solvers = []
    for k, problem in problems.items():
        problem = problem.with_settings(m=m, tol=tol)
        solvers.append(Solver(problem, drafts(problem, starts[k]), may_reseed=True).solve())
    solutions = dict(zip(problems, converse(data, solvers), strict=True))
    best = _best(solutions)
    winner = solutions[best]
    if tol > settings.tol:
        solver = Solver(winner.problem.with_settings(tol=settings.tol), iter([winner.onward]))
        [refined] = converse(data, [solver.solve()])
        winner = solutions[best] = replace(refined, passes=winner.passes + refined.passes)
    table = []
    for k, solution in solutions.items():
        cost, measured = totals(solution)
        table.append({"k": k, "m": m, "objective": cost, **measured, "recommended": k == best})
    return conclude(replace(winner, onward=replace(winner.onward, m_reason=chosen.m_reason))), table


def _problems(
    data: Dataset, settings: Settings, variant: Variant, ks: list[int]
) -> dict[int, Problem]:
    """One for each k that the distinct rows allow."""
    first = Problem.of(data, replace(settings, k=ks[0]), variant)
    problems = {ks[0]: first}
    # With a centre for nearly every row, any data looks perfectly clustered.
    for k in (k for k in ks[1:] if k <= len(first.sample) and k < data.survey.rows):
        own = variant.map.learns
        problems[k] = (
            Problem.of(data, replace(settings, k=k), variant) if own else first.with_settings(k=k)
        )
    return problems


def _best(solutions: dict[int, Solution]) -> int:
    last = solutions[max(solutions)]
    variant = last.onward.variant
    if variant.geometry.spherical and variant.rule.reach == np.inf:
        return recommend({k: _ranking_indices(solution) for k, solution in solutions.items()})
    # A k that is too small takes whole clusters for noise, so the largest says what noise is.
    rows = without_noise(variant, last.state, last.problem.sample)
    fits = ((k, s.onward.variant, s.state) for k, s in solutions.items())
    if variant.geometry.spherical:
        return recommend({k: _hard_indices(v, state, v.embed(rows)) for k, v, state in fits})
    return max((likelihood(v, state, v.embed(rows)), k) for k, v, state in fits)[1]


def _ranking_indices(solution: Solution) -> Indices:
    """The fuzzy silhouette ignores rows that lie between two centres, so it rises when the worst
    cluster is cut in half. Here such rows count, as zeros."""
    silhouette = (
        solution.answer["tally"]["silhouette"] / solution.problem.data.survey.counts["weight"]
    )
    return {**totals(solution)[1], "fuzzy_silhouette": silhouette}


def _hard_indices(variant: Variant, state: State, seeds: Points) -> Indices:
    hard = variant.plain(1.0)
    unit = min(seeds.weights.min(), 1.0)
    reference = HardClusters.of(tally_points(hard, state, seeds, None)["hard"], unit)
    tallies = tally_points(hard, state, seeds, reference)
    return indices(state["centers"], hard.sums(state, seeds), tallies, unit)
