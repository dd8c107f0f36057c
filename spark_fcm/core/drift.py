"""How far new data has moved from the data that a model was fitted on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_fcm.core.assessment import Assessment
from spark_fcm.core.model import Model
from spark_fcm.core.rows import Array


@dataclass(frozen=True)
class Standing:
    """Where a model's clusters stand on one set of rows."""

    cost: float  # J
    weights: Array  # (k,) of the rows that each cluster wins
    centers: Array  # (k, p) in the input's units
    positions: Array  # (k, q) the same centres, in the space in which rows are clustered

    @staticmethod
    def of(model: Model) -> "Standing":
        weights = np.array(model.summary.cluster_weights)
        return Standing(model.summary.training_cost, weights, model.centers, model.state["centers"])

    @staticmethod
    def after(scored: Assessment) -> "Standing":
        weights = np.array(scored.cluster_weights)
        return Standing(scored.cost, weights, scored.centers, scored.state["centers"])

    @property
    def mean_cost(self) -> float:
        return float(self.cost / self.weights.sum())

    @property
    def shares(self) -> Array:
        return self.weights / self.weights.sum()


def measure(before: Standing, after: Standing) -> dict[str, Any]:
    """The changes in cost, shares and centres as JSON data. "drift" is the largest of the three.

    Each is a pure number that does not depend on the number of rows or on the input's units.
    """
    gaps = np.array([np.linalg.norm(before.positions - at, axis=1) for at in before.positions])
    reach = max(gaps.max(), np.sqrt(before.mean_cost)) or 1.0
    np.fill_diagonal(gaps, np.inf)
    # The floors keep coinciding centres, and a fit without any cost, from dividing by zero.
    nearest = np.maximum(gaps.min(axis=1), 1e-3 * reach)
    shifts = np.linalg.norm(after.positions - before.positions, axis=1) / nearest
    cost = (after.mean_cost - before.mean_cost) / max(before.mean_cost, 1e-12 * reach**2)
    share_changes = after.shares - before.shares
    changes = {
        "cost": float(cost),
        "shares": float(abs(share_changes).sum() / 2),
        "centers": float(shifts.max()),
    }
    clusters = [
        {
            "cluster": j,
            "share_before": float(before.shares[j]),
            "share_after": float(after.shares[j]),
            "share_change": float(share_changes[j]),
            "center_before": before.centers[j].tolist(),
            "center_after": after.centers[j].tolist(),
            "center_shift": float(shifts[j]),
        }
        for j in range(len(shifts))
    ]
    return {
        "drift": max(map(abs, changes.values())),
        "changes": changes,
        "cost_before": before.mean_cost,
        "cost_after": after.mean_cost,
        "clusters": clusters,
    }
