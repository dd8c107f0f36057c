"""Pictures of a profile."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.ticker import FuncFormatter

from spark_fcm.core.display import figure, percent
from spark_fcm.core.naming import shortened
from spark_fcm.core.rows import Array, generator
from spark_fcm.plot.canvas import axes, extent, fitting, legend_below, literal
from spark_fcm.report import colors
from spark_fcm.report.colors import WHITE, color, ink_on, mixed
from spark_fcm.report.plane import MOST_MARKS, Plane
from spark_fcm.report.profile import Profile

_MOST_IN_LEGEND, _LONGEST = 10, 72


def cluster_map(profile: Profile, ax: Axes | None = None, points: int = 5000) -> Axes:
    """About so many rows in two dimensions. The paler a row, the more it sits between clusters."""
    k = profile.model.k
    ax = axes(ax, 7.5, 6)
    plane = Plane.of(_checked(profile), points)
    order = generator(0).permutation(len(plane.points))  # or the last cluster covers the others
    fills = to_rgba_array([color(j) for j in range(k)])[plane.labels]
    fills[:, :3] = 1 - (1 - fills[:, :3]) * plane.depth[:, None]
    size = np.clip(extent(ax).prod() / 6 / max(len(order), 1), 5, 30)
    x, y = plane.points[order].T
    ax.scatter(x, y, s=size, c=fills[order], linewidths=0)
    low, high = plane.bounds
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    for j, place in plane.marks(extent(ax), 19).items() if k <= MOST_MARKS else ():
        pin = {"boxstyle": "circle,pad=0.25", "facecolor": color(j), "edgecolor": WHITE}
        x, y = place / extent(ax)
        number = ax.text(x, y, str(j), transform=ax.transAxes, ha="center", va="center")
        number.set(bbox=pin, color=ink_on(color(j)), size=8)
    for axis, title in zip((ax.xaxis, ax.yaxis), plane.titles, strict=True):
        axis.set_label_text(title if plane.in_units else f"{title} →", **literal([title]))
        if not plane.in_units:
            axis.set_ticks([])
    _legend(ax, profile)
    return ax


def heat_map(profile: Profile, ax: Axes | None = None, columns: int = 15) -> Axes:
    """The members' medians in the most telling columns, shaded by how far they stand out."""
    k, shown = _checked(profile).model.k, profile.telling_columns(columns)
    ax = axes(ax, 5 + 0.62 * len(shown), _height(k, 2.2, 0.42))
    shades = [colors.contrast_color(value) for value in (-np.inf, 0, np.inf)]
    scale, most = LinearSegmentedColormap.from_list("contrast", shades), colors.FULL_CONTRAST
    image = ax.imshow(profile.contrasts[:, shown], scale, aspect="auto", vmin=-most, vmax=most)
    ax.figure.colorbar(image, ax=ax, label="mean against other rows (SD)", fraction=0.04)
    names = [shortened(profile.columns[i], 24) for i in shown]
    size = fitting(extent(ax)[0] / 2, len(shown))
    slanted: dict[str, Any] = {
        "rotation": 40,
        "ha": "right",
        "rotation_mode": "anchor",
        "size": size,
    }
    ax.set_xticks(range(len(shown)), names, **(literal(names) | slanted))
    _name_rows(ax, profile)
    _write_cells(ax, np.vectorize(figure)(profile.medians[:, shown]))
    ax.set_title("Members' medians")
    return ax


def sizes(profile: Profile, ax: Axes | None = None) -> Axes:
    """Each cluster's share and rows. The pale end of a bar has no clear home."""
    k = _checked(profile).model.k
    ax = axes(ax, 8, _height(k, 1.1, 0.42))
    torn, fills = profile.torn.sum(axis=1), [color(j) for j in range(k)]
    ax.barh(range(k), profile.shares, color=[mixed(fill, WHITE, colors.PALE) for fill in fills])
    ax.barh(range(k), profile.shares - torn, color=fills)
    ax.set(xlim=(0, 1.25 * profile.shares.max()), xlabel="share of rows (pale: no clear home)")
    ax.xaxis.set_major_formatter(FuncFormatter(_percent))
    size = _name_rows(ax, profile)
    for j, share in enumerate(profile.shares):
        ax.text(share, j, f" {profile.sizes[j]:,}", va="center", size=size)
    return ax


def memberships(profile: Profile, ax: Axes | None = None) -> Axes:
    """How the rows' largest memberships are spread, stacked by cluster."""
    ax, tops = axes(ax), _checked(profile).tops
    edges, below = np.linspace(0, 1, tops.shape[1] + 1), np.zeros(tops.shape[1])
    for j, shares in enumerate(tops):
        ax.stairs(below + shares, edges, baseline=below, fill=True, color=color(j), linewidth=0)
        below = below + shares
    ax.set(xlim=(0, 1), ylim=(0, 1.05 * below.max()))
    ax.set(xlabel="largest membership", ylabel="share of rows")
    ax.yaxis.set_major_formatter(FuncFormatter(_percent))
    ax.set_title(f"{percent(profile.unclear_share)} of the rows have no clear home")
    _legend(ax, profile)
    return ax


def overlap(profile: Profile, ax: Axes | None = None) -> Axes:
    """The share of each cluster's members that have half as much membership or more in another."""
    k = _checked(profile).model.k
    ax = axes(ax, 3 + _height(k, 2.4, 0.4), _height(k, 1.6, 0.4))
    shares = profile.torn / np.where(profile.shares > 0, profile.shares, 1)[:, None]
    scale = LinearSegmentedColormap.from_list("overlap", [WHITE, "#8792a8"])
    image = ax.imshow(shares, scale, aspect="auto", vmin=0, vmax=max(shares.max(), 0.01))
    ax.figure.colorbar(image, ax=ax, format=FuncFormatter(_percent), fraction=0.04)
    size = _name_rows(ax, profile)
    ax.set_xticks(range(k), map(str, range(k)), size=min(size, fitting(extent(ax)[0] / 1.3, k)))
    if k > 12:
        ax.grid(color="#d9dde3", linewidth=0.4)
    ax.set(xlabel="also lean to cluster", title="Shared members")
    _write_cells(ax, np.where(shares > 0, np.vectorize(percent)(shares), ""))
    return ax


def _checked(profile: Profile) -> Profile:
    if not isinstance(profile, Profile):
        kind = type(profile).__name__
        raise TypeError(f"This plot takes the result of model.profile(df), but got a {kind}.")
    return profile


def _height(k: int, margin: float, each: float) -> float:
    return margin + max(min(each * k, 7), 0.17 * min(k, 300))


def _percent(share: float, _: int) -> str:
    return f"{100 * share:g}%"


def _titles(profile: Profile) -> list[str]:
    return [f"{j}: {shortened(name, _LONGEST)}" for j, name in enumerate(profile.names)]


def _name_rows(ax: Axes, profile: Profile) -> float:
    """Name the clusters down the side, each by a mark in its colour. Returns the size of type."""
    k = profile.model.k
    size = fitting(extent(ax)[1], k)
    names = _titles(profile)
    if extent(ax)[1] / k > 2 * size:  # there is room for two lines
        names = ["\n".join(textwrap.wrap(name, 42, max_lines=2, placeholder="…")) for name in names]
    ax.set_yticks(range(k), names, size=size, **literal(names))
    ax.set_ylim(k - 0.5, -0.5)
    ax.tick_params(axis="y", length=7, width=size)
    for j, tick in enumerate(ax.yaxis.get_major_ticks()):
        tick.tick1line.set_markeredgecolor(color(j))
    return size


def _write_cells(ax: Axes, texts: Array) -> None:
    """Unless the cells are too small. The names beside them will take a part of the width."""
    width, height = extent(ax)
    letters = texts.shape[1] * (np.char.str_len(texts).max() + 1)
    size = min(9, 0.7 * height / len(texts), max(width - 200, width / 2) / letters / 0.55)
    for (j, i), text in np.ndenumerate(texts) if size >= 5.5 else ():
        ax.text(i, j, text, ha="center", va="center", size=size, color=colors.INK, in_layout=False)


def _legend(ax: Axes, profile: Profile) -> None:
    if profile.model.k > _MOST_IN_LEGEND:
        return
    names = _titles(profile)
    marks = [ax.plot([], [], "o", color=color(j))[0] for j in range(len(names))]
    across = int(np.clip(extent(ax)[0] // (5 * max(map(len, names)) + 40), 1, len(names)))
    legend_below(ax, marks, names, across)
