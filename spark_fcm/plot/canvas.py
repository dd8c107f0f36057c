"""Axes, and text on them that stays text in any script."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from spark_fcm.core.rows import Array


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.4) -> Axes:
    """The caller's, or one on a new figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def extent(ax: Axes) -> Array:
    """The width and the height, in points."""
    return np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi


def fitting(room: float, count: int) -> float:
    """The size of type at which so many lines fit in this room."""
    return float(np.clip(0.72 * room / count, 4, 10))


def legend_below(ax: Axes, marks: list[Any], names: list[str], across: int) -> None:
    """Under the axis' title, where it hides no data."""
    under = ax.transAxes + ScaledTranslation(0, -0.47, ax.figure.dpi_scale_trans)
    place: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "bbox_transform": under, "ncols": across}
    legend = ax.legend(marks, names, loc="upper center", frameon=False, fontsize=9, **place)
    for text in legend.get_texts():
        text.set(**literal(names))


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """The properties under which these texts are drawn as they are written."""
    families = list(matplotlib.rcParams["font.family"])
    lacking = set("".join(texts)) - _letters(font_manager.findfont(font_manager.FontProperties()))
    for family, letters in _installed() if lacking else ():
        if lacking & letters:
            families.append(family)
            lacking -= letters
    return {"parse_math": False, "usetex": False, "fontfamily": families}


def _letters(path: str) -> set[str]:
    return set(map(chr, font_manager.get_font(path).get_charmap()))


@cache
def _installed() -> list[tuple[str, set[str]]]:
    """Each family's letters, widest first. Matplotlib falls back only on fonts that it is given."""
    upright = (
        f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400)
    )
    found = []
    for family, path in {font.name: font.fname for font in upright}.items():
        with suppress(OSError, RuntimeError):  # its list may name a font that is gone or unreadable
            found += [(family, _letters(path))] * (not family.startswith("Last Resort"))
    return sorted(found, key=lambda font: ("Sans" not in font[0], -len(font[1]), font[0]))
