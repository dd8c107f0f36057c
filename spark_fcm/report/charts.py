"""The report's pictures, as HTML and SVG.

The browser sets their text, so it wraps on a phone and shows in any script, and the job needs
no plotting library.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from spark_fcm.core.display import figure, percent
from spark_fcm.core.rows import Array
from spark_fcm.report.colors import WHITE, color, ink_on, mixed
from spark_fcm.report.markup import Html, badge, own, tag
from spark_fcm.report.plane import MOST_MARKS, Plane
from spark_fcm.report.profile import Profile

_MAP = np.array([420.0, 340.0])
_FEWEST_IN_CELL = 3


def bars(rows: Iterable[tuple[Any, Sequence[tuple[float, str]], str]]) -> Html:
    """Each row has a label, the lengths and colours of its pieces, and its figure."""
    rows = list(rows)
    longest = max(sum(length for length, _ in pieces) for _, pieces, _ in rows) or 1

    def piece(length: float, fill: str) -> Html:
        return tag("i", style=f"width:{length / longest:.1%};background:{fill}")

    cells = (
        [tag("div", label), tag("div.bar", (piece(*p) for p in pieces)), tag("div.value", value)]
        for label, pieces, value in rows
    )
    return tag("div.bars", cells)


def histogram(shares: Array) -> Html:
    """Of the largest membership, in equal steps from 0 to 1."""
    size, left, bottom = (340, 180), 38, 140
    step, marks = 282 / len(shares), []
    for i, share in enumerate(shares):
        height = share / shares.max() * (bottom - 12)
        place = {"x": left + i * step, "y": bottom - height}
        marks.append(tag("rect.mark", **place, width=step - 1, height=height))
    across = [(left + 282 * share, percent(share)) for share in (0, 0.25, 0.5, 0.75, 1)]
    up = [(12, percent(shares.max())), (bottom, "0%")]
    return _svg(
        size, "Rows by largest membership", _axes(across, up, left, "largest membership"), marks
    )


def line(xs: Sequence[int], ys: Sequence[float | None], title: str, chosen: int | None) -> Html:
    """`title` names the x axis. A ring marks the `chosen` x."""
    known = [(x, y) for x, y in zip(xs, ys, strict=True) if y is not None]
    if not known:
        return tag("p.note", "Not defined for these rows.")
    low, high = min(y for _, y in known), max(y for _, y in known)
    left = 80

    def at(x: float, y: float) -> tuple[float, float]:
        across = left + 10 + 232 * (x - xs[0]) / max(xs[-1] - xs[0], 1)
        return across, 130 - 116 * ((y - low) / (high - low) if high > low else 0.5)

    path = " ".join("{:.1f},{:.1f}".format(*at(*point)) for point in known)
    marks = [tag("polyline", points=path)]
    for x, y in known:
        cx, cy = at(x, y)
        marks += [tag("circle.ring", cx=cx, cy=cy, r=8)] * (x == chosen)
        marks += [tag("circle.mark", cx=cx, cy=cy, r=3)] * (len(known) <= 40)
    across = [(at(x, low)[0], str(x)) for x in xs[:: (len(xs) + 10) // 11]]
    up = [(at(0, y)[1], text) for y, text in _told_apart(low, high).items()]
    return _svg((340, 180), f"A line over {title}", _axes(across, up, left, title), marks)


def _told_apart(low: float, high: float) -> dict[float, str]:
    """Short labels for the ends of an axis, with more digits if they would read the same."""
    for written in (figure, "{:.3g}".format, "{:.4g}".format, "{:.5g}".format, "{:.8g}".format):
        labels = {y: written(y) for y in (low, high)}
        if len(set(labels.values())) == len(labels) and max(map(len, labels.values())) <= 10:
            return labels
    return {(low + high) / 2: f"{low:.4g}"}


def _axes(across: list[Any], up: list[Any], left: int, title: str) -> list[Any]:
    return [
        [tag("line", x1=left, x2=335, y1=y, y2=y) for y, _ in up],
        [tag("text.end", text, x=left - 5, y=y) for y, text in up],
        [tag("text", text, x=x, y=152) for x, text in across],
        tag("text", title, x=(left + 335) / 2, y=170),
    ]


def _svg(size: Any, description: str, *content: Any) -> Html:
    box = f"0 0 {size[0]:g} {size[1]:g}"
    return tag("svg", content, viewBox=box, role="img", aria_label=description)


def cluster_map(profile: Profile) -> Html:
    """A dot for each cell of a grid that holds several rows, so that no dot is a row."""
    k, plane = profile.model.k, Plane.of(profile, 20_000)
    pitch = _MAP[0] / np.clip(round(len(plane.points) ** 0.5 / 1.3), 12, 56)
    size, marks = _MAP - 2 * pitch, []

    def circle(kind: str, at: Array, radius: float, fill: str) -> Html:
        return tag(kind, cx=pitch + at[0], cy=_MAP[1] - pitch - at[1], r=radius, fill=fill)

    for at, j, fullness, depth in _cells(plane, k, size, pitch):
        radius = pitch * (0.16 + 0.34 * fullness**0.35)
        marks.append(circle("circle", at, radius, mixed(WHITE, color(j), depth)))
    radius = 12 if k <= 20 else 9
    for j, at in plane.marks(size, 2 * radius + 2).items() if k <= MOST_MARKS else ():
        place = {"x": pitch + at[0], "y": _MAP[1] - pitch - at[1], "font_size": radius + 1}
        number = tag("text.pin", str(j), **place, fill=ink_on(color(j)))
        marks += [circle("circle.pin", at, radius, color(j)), number]

    (low, high), (across, up) = plane.bounds, map(own, plane.titles)
    far = [badge(j) for j, at in plane.places.items() if ((at < low) | (at > high)).any()]
    beyond = tag("p.note", "Further out than the map reaches: ", far) if far else None
    picture = _svg(_MAP, "A map of the segments", marks)
    return tag("div.map", tag("p", "↑ ", up), picture, tag("p.end", across, " →"), beyond)


def _cells(plane: Plane, k: int, size: Array, pitch: float) -> Iterator[Any]:
    """Of a honeycomb: each cell's place, leading cluster, weight over the most, and depth."""
    low, high = plane.bounds
    inside = ((plane.points >= low) & (plane.points <= high)).all(axis=1)
    x, y = ((plane.points[inside] - low) / (high - low) * size / pitch).T
    line = np.floor(y / 0.87)
    shift = line % 2 / 2
    centers = pitch * np.column_stack([np.floor(x + shift) - shift + 0.5, 0.87 * (line + 0.5)])
    cells, cell, counts = np.unique(centers, axis=0, return_inverse=True, return_counts=True)
    weights, depths = np.zeros((2, len(cells), k))
    places = cell.ravel(), plane.labels[inside]
    np.add.at(weights, places, plane.weights[inside])
    np.add.at(depths, places, (plane.weights * plane.depth)[inside])
    totals = weights.sum(axis=1)
    for i in np.flatnonzero(counts >= _FEWEST_IN_CELL):
        j = int(weights[i].argmax())
        yield cells[i], j, totals[i] / totals.max(), depths[i, j] / totals[i]
