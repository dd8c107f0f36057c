"""What a fit asks of all the rows, and how several fits share one pass."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from spark_fcm.core.dataset import Dataset
from spark_fcm.core.points import Points, tile_size
from spark_fcm.core.rows import Rows, generator
from spark_fcm.core.sampling import Sample
from spark_fcm.core.sums import State, Sums, add
from spark_fcm.core.validity import HardClusters, tally
from spark_fcm.core.variant import Variant

T = TypeVar("T")
COSTLY_ROWS = 1000


@dataclass(frozen=True)
class Question:
    """Asks for the "sums" at a state, and perhaps for more.

    If `tallied`, it also asks for the "tally" against `reference` and, where the map cannot
    restore a centre, for the sums of the "inputs". With `costly_above` it asks for a sample of the
    rows that are "costly": those whose cost exceeds it.
    """

    variant: Variant
    state: State
    tallied: bool = False
    reference: HardClusters | None = None
    costly_above: float = np.inf

    def answer(self, rows: Rows, tile: Points) -> Sums:
        variant, centers = self.variant, self.state["centers"]
        assignment = variant.assign(self.state, tile)
        answer: Sums = {"sums": variant.tile_sums(self.state, tile, assignment)}
        if self.tallied:
            answer["tally"] = tally(tile, assignment.u, centers, self.reference)
            if variant.map.restore(centers[:1]) is None:
                inputs = Points.of(variant.scaled(rows.x))
                answer["inputs"] = Variant().geometry.sums(inputs, tile.weighted(assignment.pull))
        if self.costly_above < np.inf and (costly := assignment.cost > self.costly_above).any():
            rows, cost = rows[costly], tile.weighted(assignment.cost)[costly]
            rng = generator(rows.checksum())
            answer["costly"] = Sample.draw(rows, cost, 0.0, COSTLY_ROWS, rng).cut()
        return answer


def answer_all(questions: dict[int, Question], blocks: Iterable[Rows]) -> Sums:
    """The summand of a pass. Questions that share a space share the embedding of each tile."""
    k = max(len(question.state["centers"]) for question in questions.values())
    answers: Sums = {}
    for block in blocks:
        for rows in block.blocks(tile_size(k, block.x.shape[1])):
            tiles: dict[tuple[int, int], Points] = {}
            for name, question in questions.items():
                space = id(question.variant.scaler), id(question.variant.map)
                if space not in tiles:
                    tiles[space] = question.variant.embed(rows)
                answers[name] = add(answers.get(name, {}), question.answer(rows, tiles[space]))
    return answers


def converse(data: Dataset, askers: list[Generator[Question, Sums, T]]) -> list[T]:
    """Run generators that yield questions, with one pass for each round. Gives their results."""
    results: dict[int, T] = {}
    answers: Sums = dict.fromkeys(range(len(askers)))
    while True:
        questions = {}
        for index, answer in answers.items():
            try:
                questions[index] = askers[index].send(answer)
            except StopIteration as finished:
                results[index] = finished.value
        if not questions:
            return [results[index] for index in range(len(askers))]
        answers = data.reduce(partial(answer_all, questions))
