"""From a draft to the solution on all rows, as a conversation of questions and answers."""

import logging
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spark_fcm.core.anderson import settle
from spark_fcm.core.descent import Descent, Stepper, Stop
from spark_fcm.core.drafting import Draft, drafts, sample_share
from spark_fcm.core.guidance import accelerated
from spark_fcm.core.problem import Problem
from spark_fcm.core.questions import Question, answer_all
from spark_fcm.core.sampling import Sample
from spark_fcm.core.sums import State, Sums
from spark_fcm.core.validity import HardClusters, tally_points
from spark_fcm.core.variant import Variant

log = logging.getLogger(__name__)
_SMALL_SAMPLE = 16_384  # too few rows to correct the silhouette to within 1e-4


@dataclass(frozen=True)
class Solution:
    """`answer` has the sums and the tally of all rows at `state`. `onward` is the next draft."""

    problem: Problem
    onward: Draft
    state: State
    answer: Sums
    converged: bool
    passes: int


class Solver:
    """Solves from the first draft whose m holds on all rows. `record` hears of each pass."""

    def __init__(
        self, problem: Problem, candidates: Iterator[Draft], may_reseed: bool = False
    ) -> None:
        self.problem, self._drafts, self._may_reseed = problem, candidates, may_reseed
        self.record: Callable[[Draft], None] = lambda draft: None
        self._passes = 0
        self._classic = problem.settings.solver == "classic"
        self._at_hand = problem.data.survey.is_complete and not self._classic

    def solve(self) -> Generator[Question, Sums, Solution]:
        while True:
            draft = next(self._drafts)
            if self._at_hand:
                descent, answer = self._descend_at_hand(draft), None
            elif (start := self._solve_sample(draft)) is not None:
                draft, descent, answer = yield from self._descend(start)
            else:
                continue
            if not draft.fails(descent.best.update):
                break
            log.info("Centres merged at m=%g; trying a lower m", draft.variant.rule.m)
        state = descent.best.state if answer else descent.best.update
        answer = yield from self._audit(draft.variant, state, answer)
        onward = replace(draft, state=descent.state, history=draft.history + descent.history)
        converged = descent.meets(self.problem.stop)
        return Solution(self.problem, onward, state, answer, converged, self._passes)

    def _descend_at_hand(self, draft: Draft) -> Descent:
        problem = self.problem
        stop, most = problem.stop.tightened(), problem.settings.max_iter
        return settle(draft.variant, draft.state, problem.points, stop, most, draft.fails)

    def _solve_sample(self, draft: Draft) -> Draft | None:
        """The draft moved to the sample's solution, or None if its centres merge there."""
        # A start that was fitted to all rows is better than anything that a sample can give.
        if self._classic or draft.history:
            return draft
        merged = partial(draft.fails, share=sample_share(self.problem))
        stop = Stop(max(self.problem.settings.tol / 100, 1e-6))
        state = settle(
            draft.variant, draft.state, self.problem.points, stop, 100, merged
        ).best.update
        return None if merged(state) else replace(draft, state=state)

    def _descend(
        self, draft: Draft
    ) -> Generator[Question, Sums, tuple[Draft, Descent, Sums | None]]:
        """Passes over all rows. Also gives the answer at the best state, if it has a tally."""
        settings, variant = self.problem.settings, draft.variant
        descent = Descent(variant, draft.state, self._stepper(variant), self.problem.stop)
        audited = None
        # A sample of n rows leaves about k/n of J to gain, and a guided step a thousandth of that.
        outlook = settings.k / len(self.problem.points) if draft.outlook is None else draft.outlook
        most = max(settings.max_iter - len(draft.history), 1)
        while not descent.converged and len(descent.history) < most:
            question = Question(variant, descent.state)
            if not self._classic and (
                outlook <= 2 * settings.tol or len(descent.history) + 1 == most
            ):
                question = replace(
                    question, tallied=True, reference=self._reference(variant, descent.state)
                )
            if self._may_reseed and not self._classic:
                costliest = variant.costs(descent.state, self.problem.points).max()
                question = replace(question, costly_above=costliest)
            answer = yield from self._ask(question)
            if better := self._reseeded(question, answer):
                return (yield from self._descend(replace(better, history=[answer["sums"]["J"]])))
            before = descent.remaining
            if descent.tell(answer["sums"]):
                audited = answer if "tally" in answer else None
                shrink = descent.remaining / before if 0 < before < np.inf else 1e-3
                outlook = descent.remaining * min(shrink, 1.0)
            history = draft.history + descent.history
            log.info("k=%d, pass %d: J = %.9g", settings.k, len(history), history[-1])
            self.record(replace(draft, state=descent.state, history=history))
        return replace(draft, outlook=outlook), descent, audited

    def _ask(self, question: Question) -> Generator[Question, Sums, Sums]:
        self._passes += 1
        answer = yield question
        return {**answer, "question": question}

    def _stepper(self, variant: Variant) -> Stepper:
        if self._classic:
            return Stepper()
        problem = self.problem
        return accelerated(
            variant, problem.points, problem.settings.k, len(problem.data.survey.sample)
        )

    def _reseeded(self, question: Question, answer: Sums) -> Draft | None:
        """A better draft, if the first pass found costly rows of a kind that the sample lacks."""
        self._may_reseed = False
        costly: Sample | None = answer.get("costly")
        if (
            costly is None
            or costly.importance.sum() < 0.01 * answer["sums"]["J"] / self.problem.settings.k**0.5
        ):
            return None
        problem = self.problem.with_rows(costly.rows)
        candidates = drafts(problem)
        self.problem = problem
        draft = next(filter(None, map(self._solve_sample, candidates)))
        # Hard costs, because the two may differ in m.
        hard = question.variant.plain(1.0)
        old, new = (
            hard.sums(state, problem.points)["J"] for state in (question.state, draft.state)
        )
        if new > old * (1 - 1e-3):
            return None
        log.info("The first pass found a group that the sample had missed; starting again")
        self._drafts = candidates
        return draft

    def _reference(self, variant: Variant, state: State) -> HardClusters:
        """The sample's hard clusters, scaled up to all rows by its weights."""
        return self._hard(tally_points(variant, state, self.problem.points, None))

    def _hard(self, tallies: Sums) -> HardClusters:
        return HardClusters.of(tallies["hard"], min(self.problem.data.survey.least_weight, 1.0))

    def _audit(
        self, variant: Variant, state: State, answer: Sums | None
    ) -> Generator[Question, Sums, Sums]:
        """The sums and tally of all rows at the final state, from one pass."""
        survey = self.problem.data.survey
        if answer is None:
            question = Question(variant, state, True, self._reference(variant, state))
            if survey.is_complete:
                return answer_all({0: question}, [survey.sample.rows])[0]
            answer = yield from self._ask(question)
        # The pass measured silhouettes against the sample's clusters: it had no others yet.
        exact = self._hard(answer["tally"])
        if len(survey.sample) < _SMALL_SAMPLE:
            return (yield from self._ask(Question(variant, state, True, exact)))
        # The sample shows what difference that made, to within a share of this small difference.
        right, used = (
            tally_points(variant, state, self.problem.points, reference)
            for reference in (exact, answer["question"].reference)
        )
        shift = (right["silhouette"] - used["silhouette"]) / (used["lead"] or 1.0)
        silhouette = answer["tally"]["silhouette"] + shift * answer["tally"]["lead"]
        return {**answer, "tally": {**answer["tally"], "silhouette": silhouette}}
