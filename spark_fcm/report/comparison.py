"""The report's tables that set the segments side by side."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from spark_fcm.core.display import figure, percent
from spark_fcm.core.naming import shortened
from spark_fcm.core.rows import Array
from spark_fcm.report.categories import OTHER, Shares
from spark_fcm.report.colors import contrast_color
from spark_fcm.report.markup import Html, badge, own, table, tag
from spark_fcm.report.profile import Profile
from spark_fcm.report.segments import named

_MOST_COLUMNS, _MOST_VALUES, _MOST_IN_KEY = 30, 12, 12
_ACROSS = {"wide": 12, "narrow": 4}  # segments in one table, on a desktop and on a phone
_BESIDE = 12  # on a phone, a longer title stands above its figures


class Line(NamedTuple):
    title: str
    overall: float
    figures: Array  # (k,)
    contrasts: Array


def side_by_side(profile: Profile) -> Iterator[Any]:
    if not profile.described:
        yield tag("p", "No segment has enough rows.")
        return
    if len(profile.described) <= _MOST_IN_KEY:
        yield tag("div.key", (named(profile, j) for j in profile.described))
    yield _medians(profile)
    for name, shares in profile.category_shares.items():
        yield shares and _shares(profile, name, shares)
    yield (tag("p.note", note) for note in profile.notes)


def _medians(profile: Profile) -> list[Any]:
    shown, medians = profile.telling_columns(_MOST_COLUMNS), profile.medians
    lines = [
        Line(profile.columns[i], profile.overall_medians[i], medians[:, i], profile.contrasts[:, i])
        for i in shown
    ]
    note = (
        "Each cell is the median of a segment's members, in the column's own units. Orange: their "
        "mean is above that of the other rows. Blue: below. The deeper, the further."
    )
    if len(shown) < len(profile.columns):
        note += f" These are the {len(shown)} most telling of {len(profile.columns):,} columns."
    errors = np.where(np.isnan(medians), 0, profile.median_errors)[:, shown]
    if error := int(np.ceil(100 * errors.max() - 1e-9)):
        note += (
            " The medians of large segments come from a sample: each lies between the "
            f"percentiles {50 - error} and {50 + error}."
        )
    return [tag("p.note", note), _tables(profile, "Median", lines, figure)]


def _shares(profile: Profile, name: str, shares: Shares) -> list[Any]:
    if shares.values == [OTHER]:
        return [tag("p.note", own(name), f" is not described: no value has {profile.fewest} rows.")]
    lines = [
        Line(shortened(value, 60), overall, found, 4 * (found - overall))
        for value, overall, found in zip(
            shares.values, shares.overall, shares.of_cluster.T, strict=True
        )
    ]
    note = "The share of each segment that has each value."
    if len(lines) > _MOST_VALUES:
        note += f" These are the {_MOST_VALUES} most common."
    tables = _tables(profile, "Value", lines[:_MOST_VALUES], percent)
    return [tag("h3", own(name)), tag("p.note", note), tables]


def _tables(
    profile: Profile, corner: str, lines: list[Line], written: Callable[[float], str]
) -> Iterator[Html]:
    """The same figures for each width of screen, in as many tables as it takes not to scroll."""

    def cell(value: float, contrast: float | None = None) -> Html:
        text = written(value)
        shade = {} if contrast is None else {"style": f"background:{contrast_color(contrast)}"}
        return tag("td", f"{value:.3g}" if len(text) > 9 else text, **shade)

    def row(line: Line, part: Array) -> Html:
        cells = map(cell, line.figures[part], line.contrasts[part])
        return tag("tr", tag("th", own(line.title), scope="row"), cell(line.overall), cells)

    wordy = max(len(line.title) for line in lines) > _BESIDE
    bulky = max(len(written(value)) for line in lines for value in line.figures) > 6
    for kind, most in _ACROSS.items():
        kind += ".stacked" * (kind == "narrow" and (wordy or bulky))
        for part in np.array_split(profile.described, -(-len(profile.described) // most)):
            head = [corner, "All rows", *map(badge, part.tolist())]
            yield table(f"heat.{kind}", head, (row(line, part) for line in lines))
