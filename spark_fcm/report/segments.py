"""The parts of the report that describe the segments, from a profile that withholds the few."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spark_fcm.core.display import figure, percent
from spark_fcm.core.naming import shortened, traits
from spark_fcm.report import charts
from spark_fcm.report.categories import OTHER
from spark_fcm.report.colors import PALE, WHITE, color, mixed
from spark_fcm.report.markup import Html, badge, own, row, table, tag
from spark_fcm.report.profile import Profile

_MOST_PAIRS = 8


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
    if j in profile.described:
        body = [tag("p", size, _borders(profile, j)), _traits(profile, j), _categories(profile, j)]
    return tag("article", tag("h3", named(profile, j)), body, style=f"border-top-color:{color(j)}")


def _borders(profile: Profile, j: int) -> list[Any]:
    if not profile.torn[j].any():
        return [" All clearly belong here."]
    clear = percent(1 - profile.unclear_shares[j])
    nearest = badge(int(profile.torn[j].argmax()))
    return [
        f" {clear} clearly belong here; the others lean most often ",
        tag("span.whole", "to ", nearest),
    ]


def _traits(profile: Profile, j: int) -> Html:
    def line(i: int) -> Html:
        contrast = profile.contrasts[j, i]
        arrow = tag("b.above", "▲") if contrast > 0 else tag("b.below", "▼")
        title = tag("span.named", arrow, own(profile.columns[i]))
        median = _against(profile.medians[j, i], profile.overall_medians[i], "b")
        return row(title, median, _against(profile.means[j, i], profile.overall_means[i], "span"))

    naming, more = traits(profile.contrasts[j], 2, share=0.5), traits(profile.contrasts[j], 4)
    if found := list(dict.fromkeys(naming + more))[:4]:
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
