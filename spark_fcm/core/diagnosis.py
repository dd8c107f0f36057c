"""Warnings: what a user should know before trusting a fit, and what to try."""

from collections.abc import Iterator

import numpy as np

from spark_fcm.core.errors import listing
from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.fuzzifier import Separation
from spark_fcm.core.model import Model
from spark_fcm.core.problem import Problem
from spark_fcm.core.relocation import lloyd
from spark_fcm.core.rows import generator
from spark_fcm.core.structure import CLEAR_GAP, ONE_HUMP, Layout, beats_shuffled, even_rows

_HANDFUL = 5


def diagnose(model: Model, problem: Problem) -> list[str]:
    warnings = [*_convergence(model), *_outliers(model)]
    if model.variant.geometry.spherical:
        warnings += _structure(model, problem)
    return warnings


def _convergence(model: Model) -> Iterator[str]:
    if not model.summary.converged:
        yield (
            f"The fit did not converge in {model.summary.num_iter} passes, so the centres may "
            "still move. Raise maxIter or tol, or try a smaller k."
        )


def _outliers(model: Model) -> Iterator[str]:
    summary = model.summary
    sizes, weights = np.array(summary.cluster_sizes), np.array(summary.cluster_weights)
    few = np.flatnonzero((sizes > 0) & (sizes <= _HANDFUL) & (weights < 0.1 * weights.mean()))
    if len(few):
        subject = "Cluster {} holds" if len(few) == 1 else "Clusters {} hold"
        yield (
            f"{subject.format(listing(few.tolist()))} only a handful of outliers "
            f"({sizes[few].sum()} of {summary.num_rows:,} rows). Check those rows, put skewed "
            "columns in logCols, or set noiseDistance to 'auto'."
        )


def _structure(model: Model, problem: Problem) -> Iterator[str]:
    k, m, centers = model.k, model.summary.m, model.state["centers"]
    rng = generator(problem.settings.seed, 5)
    rows = even_rows(problem.seeds, max(4096, 30 * k))
    hard, _ = lloyd(centers, problem.seeds, rng, most=5)
    layout = Layout(hard, rows)
    merged = Separation.of(hard).merged(model.state, 0.4).sum()
    if merged and problem.settings.m != "auto":
        yield (
            f"At m={m:g}, {merged} of the {k} centres have merged with others, so their "
            "memberships say little. Leave m on 'auto', or try a lower m or a smaller k."
        )
    if type(model.variant.map) is FeatureMap:
        yield from _dominant_column(model, layout)
    judged, humps = layout.groups(ONE_HUMP - layout.doubt)
    if judged >= 2 and layout.groups(CLEAR_GAP)[1] == 1:
        if not beats_shuffled(layout.points, hard, rng):
            yield (
                "The data clusters no better than a copy with each column shuffled, so these "
                "clusters are slices of one cloud, however crisp they look. Try other features, "
                "another scaling or another k."
            )
    elif 2 <= humps < judged:
        yield (
            f"k={k} looks too high: some clusters are pieces of one group, with no gap between "
            f"them. Try k={k - judged + humps}, or compare several values of k."
        )


def _dominant_column(model: Model, layout: Layout) -> Iterator[str]:
    """A column that separates the clusters is no fault. One that dwarfs the rest inside them is."""
    overall, inside = layout.points.z.var(axis=0), (layout.residuals**2).mean(axis=0)
    top = overall.argmax()
    if np.count_nonzero(overall) < 2 or model.summary.standardized:
        return
    if overall[top] > 0.9 * overall.sum() and inside[top] > 0.8 * inside.sum():
        share = np.floor(1000 * overall[top] / overall.sum()) / 1000
        yield (
            f"Column {model.features[top]!r} dominates: it holds {share:.1%} of the variance, so "
            "the others hardly count. Set standardize to true or 'auto', or put it in logCols."
        )
