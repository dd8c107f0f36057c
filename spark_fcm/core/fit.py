"""A whole fit, on any dataset and of any variant."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from spark_fcm.core.checkpoint import Checkpoint
from spark_fcm.core.conclusion import conclude
from spark_fcm.core.dataset import Dataset
from spark_fcm.core.drafting import Draft, drafts, revived
from spark_fcm.core.errors import DataError, listing
from spark_fcm.core.model import Model
from spark_fcm.core.problem import Problem
from spark_fcm.core.questions import converse
from spark_fcm.core.settings import Settings
from spark_fcm.core.solver import Solver
from spark_fcm.core.storage import Files, LocalFiles
from spark_fcm.core.variant import Variant

log = logging.getLogger(__name__)


def fit(
    data: Dataset,
    settings: Settings,
    variant: Variant,
    earlier: Model | None = None,
    files: Files | None = None,
) -> Model:
    """Fit `variant`, or continue from `earlier`. `files` reach the checkpoint's folder."""
    survey = data.survey
    log.info("Read %s rows of %d features", f"{survey.rows:,}", len(survey.features))
    checkpoint = None
    if settings.checkpoint_dir:
        warm_id = earlier.id if earlier else ""
        checkpoint = Checkpoint(files or LocalFiles(), settings, survey, warm_id)
    if saved := checkpoint and checkpoint.load():
        log.info("Resuming after pass %d", len(saved[0].history))
        problem = Problem.continuing(data, settings, saved[0].variant, saved[1])
        solver = Solver(problem, _resumed(problem, saved[0]))
    elif earlier:
        solver = _warm(data, settings, earlier)
    else:
        problem = Problem.of(data, settings, variant)
        solver = Solver(problem, drafts(problem), may_reseed=settings.initial_centers is None)
    if checkpoint:
        solver.record = partial(checkpoint.save, solver.problem.scaling_reason)
    model = conclude(converse(data, [solver.solve()])[0])
    if checkpoint:
        checkpoint.clear()
    return replace(model, names=earlier.names) if earlier else model


def _resumed(problem: Problem, draft: Draft) -> Iterator[Draft]:
    yield draft
    yield from (lower for lower in drafts(problem) if lower.variant.rule.m < draft.variant.rule.m)


def _warm(data: Dataset, settings: Settings, earlier: Model) -> Solver:
    features = data.survey.features
    earlier.check_width(len(features))
    if features != earlier.features and set(features) & set(earlier.features):
        raise DataError(
            f"The warmStart model was fitted on {listing(earlier.features)}, "
            f"but the features are now {listing(features)}."
        )
    variant, source = earlier.variant, "the model that the fit continued from"
    problem = Problem.continuing(data, settings, variant, f"The scaling is that of {source}.")
    state = revived(problem, variant, earlier.state)
    reason = f"m is {variant.rule.m:g}, that of {source}."
    return Solver(problem, iter([Draft(variant, state, reason, keeps_order=True)]))
