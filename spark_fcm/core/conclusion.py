"""From a solution to a model: the input's units, the canonical order and the summary."""

from dataclasses import replace

import numpy as np

from spark_fcm.core.diagnosis import diagnose
from spark_fcm.core.geometry import Euclidean
from spark_fcm.core.model import Model
from spark_fcm.core.naming import automatic_names, cluster_moments, contrasts
from spark_fcm.core.points import tile_size, winners
from spark_fcm.core.problem import Problem
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.scaling import median, signed_log
from spark_fcm.core.settings import Settings
from spark_fcm.core.solver import Solution
from spark_fcm.core.summary import Summary
from spark_fcm.core.sums import Sums, total
from spark_fcm.core.validity import indices
from spark_fcm.core.variant import Variant

_COUNTED = ("incomplete", "skipped", "empty", "zero_weight")


def scaled_centers(variant: Variant, centers: Array, answer: Sums, width: int) -> Array:
    """Centres as scaled rows: restored by the map, or else the mean of each one's members."""
    restored = variant.map.restore(centers)
    if restored is not None:
        return restored
    start = {"centers": np.zeros((len(centers), width))}
    return Euclidean().update(start, answer["inputs"])["centers"]


def totals(solution: Solution) -> tuple[float, dict[str, float | None]]:
    """J and the indices of the whole input, scaled up from the share of it that was read."""
    data, answer = solution.problem.data, solution.answer
    sums = {name: answer["sums"][name] / data.share for name in ("J", "W")}
    tally = {name: value / data.share for name, value in answer["tally"].items()}
    unit = min(data.survey.least_weight, 1.0)
    return float(sums["J"]), indices(solution.state["centers"], sums, tally, unit)


def canonical_order(centers: Array) -> Array:
    """By a weighted sum of the coordinates. Irrational weights leave symmetric layouts no ties."""
    golden = (np.arange(centers.shape[1]) * (np.sqrt(5) - 1) / 2) % 1
    return np.argsort(centers @ (2 - golden), kind="stable")


def _names(model: Model, problem: Problem) -> list[str]:
    """From the members in the sample, whose features mean something under every variant."""
    variant, parts = model.variant, []
    size = tile_size(model.k, len(model.features))
    for start in range(0, len(problem.sample), size):
        rows, tile = problem.sample[start : start + size], problem.points[start : start + size]
        d = variant.geometry.distances(model.state, tile)
        logged = Rows(signed_log(rows.x, variant.logged), rows.w)
        parts.append({"moments": cluster_moments(logged, winners(d, d.min(axis=0)), model.k)})
    return automatic_names(contrasts(total(parts)["moments"]), model.features)


def _typical(solution: Solution) -> float:
    """The median of the rows' nearest D, against which anomalies are measured."""
    problem, points = solution.problem, solution.problem.points
    nearest = solution.onward.variant.plain(1.0).costs(solution.state, points)
    both = Rows(np.column_stack([nearest, problem.deviations]), points.w)
    typical, overall = median(both, np.zeros(2))
    typical = typical or points.total(nearest) / points.weights.sum()
    # A kernel shrinks clusters to points, and rounding must not pass for an anomaly there.
    return float(max(typical, 1e-9 * overall))


def conclude(solution: Solution) -> Model:
    problem, draft, state = solution.problem, solution.onward, solution.state
    settings, survey, share = problem.settings, problem.data.survey, problem.data.share
    variant, tally = draft.variant, solution.answer["tally"]
    scaled = scaled_centers(variant, state["centers"], solution.answer, len(survey.features))
    centers = variant.unscaled(scaled)
    if scaled is state["centers"] and variant.map.centered:
        # A row equal to a reported centre must be at distance 0, despite the trip between units.
        state = {**state, "centers": np.ascontiguousarray(variant.scaled(centers))}
    standardized = variant.scaler is not None and variant.scaler.scale is not None
    cost, measured = totals(solution)
    summary = Summary(
        algorithm=settings.algorithm,
        k=settings.k,
        m=variant.rule.m,
        features=survey.features,
        centers=centers.tolist(),
        standardized=standardized,
        choices={"m": draft.m_reason, "standardize": problem.scaling_reason},
        num_rows=round(survey.rows / share),
        row_counts={kind: survey.counts.get(kind, 0) for kind in _COUNTED},
        cluster_sizes=[round(size / share) for size in tally["sizes"].tolist()],
        cluster_weights=(tally["hard"][:, -2] / share).tolist(),
        training_cost=cost,
        objective_history=[float(j) / share for j in draft.history],
        num_iter=len(draft.history),
        num_passes=solution.passes,
        converged=solution.converged,
        indices=measured,
        warnings=[],
        details={**variant.map.details(), **variant.rule.details()},
        estimated=share < 1,
        share_read=share,
        rows_read=survey.rows,
    )
    options = Settings.options()
    shape = {name: getattr(settings, name) for name in options if options[name].shapes_model}
    shape.update(m=variant.rule.m, standardize=standardized)
    model = Model(variant, state, _typical(solution), settings.handle_invalid, shape, summary)
    if not draft.keeps_order:
        model = model.reordered(canonical_order(scaled))
    summary = replace(model.summary, warnings=diagnose(model, problem))
    return replace(model, summary=summary, names=_names(model, problem))
