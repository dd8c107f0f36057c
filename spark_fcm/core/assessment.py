"""How a model fits rows that it may not have seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spark_fcm.core.conclusion import scaled_centers
from spark_fcm.core.errors import DataError
from spark_fcm.core.model import Model
from spark_fcm.core.questions import Question, answer_all
from spark_fcm.core.rows import Array, Rows
from spark_fcm.core.screening import screen
from spark_fcm.core.sums import State, Sums, total


@dataclass(frozen=True)
class Assessment:
    """`state` and `centers` (in the input's units) are where one update would move the model."""

    rows: int
    cost: float
    sizes: list[int]
    cluster_weights: list[float]
    centers: Array
    state: State
    row_counts: dict[str, int]  # as in the summary of a fit

    @property
    def weight(self) -> float:
        return sum(self.cluster_weights)

    @staticmethod
    def of(model: Model, answers: Sums) -> "Assessment":
        """From the merged results of `assess_blocks`."""
        if 0 not in answers:
            raise DataError("The input has no usable rows.")
        variant, answer = model.variant, answers[0]
        state = variant.geometry.update(model.state, answer["sums"])
        scaled = scaled_centers(variant, state["centers"], answer, len(model.features))
        sizes, weights = answer["tally"]["sizes"], answer["tally"]["hard"][:, -2]
        cost, centers = float(answer["sums"]["J"]), variant.unscaled(np.array(scaled))
        counts = {kind: count for kind, count in answers["counts"].items() if count}
        rows = int(sizes.sum())
        return Assessment(rows, cost, sizes.tolist(), weights.tolist(), centers, state, counts)


def assess_blocks(model: Model, blocks: Iterable[tuple[list[str], Rows]]) -> Sums:
    counts: list[Sums] = []

    def usable(features: list[str], block: Rows) -> Rows:
        model.check_width(len(features))
        rows, found = screen(block, features, model.handle_invalid, "The weight column")
        counts.append(found)
        return rows

    question = Question(model.variant, model.state, tallied=True)
    answers = answer_all({0: question}, (usable(*named) for named in blocks))
    return {**answers, "counts": total(counts)}
