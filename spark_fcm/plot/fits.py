"""Pictures of how a fit went, and of the choice of k."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from spark_fcm.core.errors import SettingsError, listing
from spark_fcm.core.selection import Selection
from spark_fcm.core.validity import LARGER_IS_BETTER
from spark_fcm.plot.canvas import axes, legend_below
from spark_fcm.report.colors import ABOVE, BELOW, INK


def convergence(model: Any, ax: Axes | None = None) -> Axes:
    """J after each pass of a fitted model."""
    ax, summary = axes(ax), model.fitted_.summary
    history = summary.objective_history
    ax.plot(range(1, len(history) + 1), history, "o-", color=INK, markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    title = "Converged" if summary.converged else "Not converged"
    ax.set(xlabel="pass", ylabel="objective J", title=title)
    return ax


def elbow(
    selection: Selection[Any],
    ax: Axes | None = None,
    indices: Sequence[str] = ("fuzzy_silhouette", "calinski_harabasz"),
) -> Axes:
    """J over k, and on a second axis each index from its worst value to its best."""
    for name in set(indices) - LARGER_IS_BETTER.keys():
        raise SettingsError(f"There is no index {name!r}. There are {listing(LARGER_IS_BETTER)}.")
    ax, ks = axes(ax), [row["k"] for row in selection.table]
    lines = ax.plot(ks, [row["objective"] for row in selection.table], "o-", color=INK)
    right = ax.twinx()
    for i, name in enumerate(indices):
        values = np.array([row[name] for row in selection.table], float)
        values *= 1 if LARGER_IS_BETTER[name] else -1
        values -= np.fmin.reduce(values)
        values /= np.fmax.reduce(values) or 1
        color, marker = (BELOW, ABOVE)[i % 2], "s^vDP<>X"[i % 8]
        lines += right.plot(ks, values, f"{marker}--", color=color, markersize=4)
    right.set_yticks([0, 1], ["worst", "best"])
    right.spines["top"].set_visible(False)
    ax.axvline(selection.best_k, color="#d9dde3", linewidth=8, zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1))
    ax.set(xlabel="k", ylabel="objective J", title=f"k={selection.best_k} is recommended")
    legend_below(ax, lines, ["J", *(name.replace("_", " ") for name in indices)], 3)
    return ax
