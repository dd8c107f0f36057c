"""HTML in which everything is text unless it was built here."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from spark_fcm.report.colors import color, ink_on


class Html(str):
    """Markup, which is not escaped again."""


def join(content: Any) -> Html:
    """Text, markup, None, or any nesting of them."""
    if content is None or isinstance(content, str):
        return content if isinstance(content, Html) else Html(escape(content or ""))
    return Html("".join(map(join, content)))


def tag(name: str, *content: Any, **attributes: Any) -> Html:
    """`tag("p.note.small", ...)` has two classes. Underscores in attributes are hyphens."""
    name, *classes = name.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    written = ""
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else escape(str(value))
        written += f' {key.replace("_", "-")}="{text}"'
    return Html(f"<{name}{written}>{join(content)}</{name}>")


def own(text: str) -> Html:
    """The user's words. They wrap at underscores, and in any script keep their place."""
    return tag("bdi", Html(escape(text).replace("_", "_<wbr>")))


def listed(texts: Iterable[str]) -> Html:
    return Html(", ".join(tag("bdi", text) for text in texts))


def badge(cluster: int) -> Html:
    background = color(cluster)
    return tag(
        "span.badge", str(cluster), style=f"background:{background};color:{ink_on(background)}"
    )


def table(kind: str, head: Sequence[Any], rows: Iterable[Html]) -> Html:
    heading = tag("thead", tag("tr", (tag("th", cell, scope="col") for cell in head)))
    return tag(f"table.{kind}", heading, tag("tbody", rows))


def row(title: Any, *cells: Any) -> Html:
    return tag("tr", tag("th", title, scope="row"), (tag("td", cell) for cell in cells))
