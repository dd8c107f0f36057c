"""The parts of the report that describe the segments, from a profile that withholds the few."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spark_fcm.core.display import figure, percent
from spark_fcm.core.naming import shortened, traits
from spark_fcm.core.rows import Array
from spark_fcm.report import charts
from spark_fcm.report.colors import PALE, WHITE, color, contrast_color, mixed
from spark_fcm.report.markup import Html, badge, own, row, table, tag
from spark_fcm.report.profile import OTHER, Profile

_MOST_COLUMNS, _MOST_VALUES, _MOST_PAIRS = 30, 8, 8
_ACROSS = {"wide": 12, "narrow": 4}  # segments in one table, on a desktop and on a phone


def named(profile: Profile, cluster: int) -> Html:
    return tag("span.named", badge(cluster), own(profile.names[cluster]))


def rows_in_words(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"


def sizes(profile: Profile) -> Html:
    torn, rows = profile.torn.sum(axis=1), []
    for j in np.argsort(-profile.shares, kind="stable").tolist():
        share = profile.shares[j]
        pieces = [(share - torn[j], color(j)), (torn[j], mixed(color(j), WHITE, PALE))]
        rows.append((named(profile, j), pieces, f"{percent(share)} · {profile.sizes[j]:,}"))
    return charts.bars(rows)


def cards(profile: Profile) -> Html:
    order = np.argsort(-profile.shares, kind="stable").tolist()
    return tag("div.cards", (_card(profile, j) for j in order))


def _card(profile: Profile, j: int) -> Html:
    size = f"{rows_in_words(profile.sizes[j])}, {percent(profile.shares[j])} of all."
    body: list[Any] = [tag("p", size, " That is too few to describe without showing them.")]
    if profile.sizes[j] >= profile.fewest:
        body = [tag("p", size, _borders(profile, j)), _traits(profile, j), _categories(profile, j)]
    return tag("article", tag("h3", named(profile, j)), body, style=f"border-top-color:{color(j)}")


def _borders(profile: Profile, j: int) -> list[Any]:
    if not profile.torn[j].any():
        return [" All clearly belong here."]
    clear = percent(1 - profile.unclear_shares[j])
    nearest = badge(int(profile.torn[j].argmax()))
    return [f" {clear} clearly belong here; the others lean most often to ", nearest]


def _traits(profile: Profile, j: int) -> Html:
    def line(i: int) -> Html:
        contrast = profile.contrasts[j, i]
        arrow = tag("b.above", "▲") if contrast > 0 else tag("b.below", "▼")
        title = tag("span.named", arrow, own(profile.columns[i]))
        median = _against(profile.medians[j, i], profile.overall_medians[i], "b")
        return row(title, median, _against(profile.means[j, i], profile.overall_means[i], "span"))

    if found := traits(profile.contrasts[j], 4):
        return table("traits", ["Set apart by", "Median", "Mean"], map(line, found))
    return tag("p.note", "No one column sets it apart: it is near the average in each.")


def _against(value: float, overall: float, kind: str) -> list[Html]:
    return [tag(kind, figure(value)), tag("small", f"all: {figure(overall)}")]


def _categories(profile: Profile, j: int) -> Iterator[Html]:
    """The value that each column has here most above its share of all rows."""
    for name, shares in profile.category_shares.items():
        if shares and shares.values != [OTHER]:
            lift = (shares.of_cluster[j] - shares.overall)[np.array(shares.values) != OTHER]
            if lift[i := int(lift.argmax())] >= 0.05:
                here, overall = percent(shares.of_cluster[j, i]), percent(shares.overall[i])
                value = tag("b", own(shortened(shares.values[i], 60)))
                yield tag("p.lift", own(name), " is ", value, f" for {here} (all: {overall}).")


def heat_map(profile: Profile) -> list[Any]:
    shown = profile.telling_columns(_MOST_COLUMNS)
    rows = [
        (
            profile.columns[i],
            profile.overall_medians[i],
            profile.medians[:, i],
            profile.contrasts[:, i],
        )
        for i in shown
    ]
    note = (
        "Each cell is the median of a segment's members, in the column's own units. Orange: their "
        "mean is above that of the other rows. Blue: below. The deeper, the further."
    )
    if len(shown) < len(profile.columns):
        note += f" These are the {len(shown)} most telling of {len(profile.columns):,} columns."
    if error := profile.median_errors[:, shown][~np.isnan(profile.medians[:, shown])].max(
        initial=0
    ):
        note += (
            f" Large segments' medians come from a sample, within {error:.0%} of the middle rank."
        )
    return [tag("p.note", note), _heat_tables(profile, "Median", rows, figure)]


def category_tables(profile: Profile) -> Iterator[Any]:
    for name, shares in profile.category_shares.items():
        if shares and shares.values == [OTHER]:
            rare = f" is not described: none of its values has {profile.fewest} rows."
            yield tag("p.note", own(name), rare)
        elif shares:
            rows = [
                (shortened(value, 60), overall, found, 4 * (found - overall))
                for value, overall, found in zip(
                    shares.values[:_MOST_VALUES], shares.overall, shares.of_cluster.T, strict=False
                )
            ]
            more = len(shares.values) > _MOST_VALUES
            note = f"The share of each segment with each {'of the commonest values' if more else 'value'}."
            yield (
                tag("h3", own(name)),
                tag("p.note", note),
                _heat_tables(profile, "Value", rows, percent),
            )
    yield (tag("p.note", note) for note in profile.notes)


def _heat_tables(
    profile: Profile, corner: str, rows: list[tuple[str, float, Array, Array]], written: Any
) -> Iterator[Html]:
    """Rows of a title, a figure for all rows, and each segment's figure and contrast."""

    def cell(value: float, contrast: float | None = None) -> Html:
        text = written(value)
        text = f"{value:.3g}" if len(text) > 9 else text
        shade = {} if contrast is None else {"style": f"background:{contrast_color(contrast)}"}
        return tag("td", text, **shade)

    clusters = np.flatnonzero(profile.sizes >= profile.fewest)
    for kind, most in _ACROSS.items() if len(clusters) else ():
        for part in np.array_split(clusters, -(-len(clusters) // most)):
            heads = [[badge(j), tag("small", own(profile.names[j]))] for j in part.tolist()]
            if len(part) > 6 or kind == "narrow":
                heads = [[badge(j)] for j in part.tolist()]
            lines = (
                tag("tr", tag("th", own(title)), cell(overall), map(cell, found[part], apart[part]))
                for title, overall, found, apart in rows
            )
            yield table(f"heat.{kind}", [corner, "All rows", *heads], lines)


def overlap(profile: Profile) -> Html:
    pairs = profile.overlap.rows[:_MOST_PAIRS]
    if not pairs:
        return tag("p", "No row sits between two segments.")
    return charts.bars(
        (
            [badge(i), " and ", badge(j)],
            [(profile.torn[i, j], color(i)), (profile.torn[j, i], color(j))],
            f"{share:.1%}" if share >= 0.001 else "<0.1%",
        )
        for i, _, j, _, share in pairs
    )
