"""The few lines and small tables with which a run ends."""

import shutil
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from spark_fcm.cli.console import in_job_terms, say
from spark_fcm.core.errors import listing

if TYPE_CHECKING:
    from spark_fcm.cli.tables import Choice

_MOST_CLUSTERS = 30
_WIDEST_NAME = 24
_HEADINGS = {
    "objective": "J",
    "partition_coefficient": "PC",
    "modified_partition_coefficient": "MPC",
    "partition_entropy": "PE",
    "xie_beni": "XB",
    "kwon": "Kwon",
    "fukuyama_sugeno": "FS",
    "fuzzy_silhouette": "FSil",
    "calinski_harabasz": "CH",
}


def show_notes(notes: Sequence[str]) -> None:
    for note in notes:
        _paragraph(note)


def show_columns(choice: "Choice") -> None:
    _paragraph(f"Features: {listing(choice.taken)}")
    if choice.left:
        left = [f"{name!r} ({reason})" for name, reason in list(choice.left.items())[:20]]
        more = f" and {len(choice.left) - 20:,} more" if len(choice.left) > 20 else ""
        _paragraph(f"Left out: {', '.join(left)}{more}")


def show_search(table: Sequence[Mapping[str, Any]]) -> None:
    columns = {"k": [f"{row['k']}{' *' if row['recommended'] else '  '}" for row in table]}
    for name, heading in _HEADINGS.items():
        columns[heading] = [_figure(row[name], large=1e6) for row in table]
    say()
    while len(columns) > 1:
        shown = _table(columns)
        columns = {
            name: cells for name, cells in columns.items() if name == "k" or name not in shown
        }
    _paragraph(
        "* Recommended: its clusters are best separated, with few rows between them. "
        "summary.json has every index under its full name."
    )


def show_clusters(summary: Mapping[str, Any]) -> None:
    counted = summary.get("scored", summary)  # where the fit only estimated them
    sizes, features = counted["sizes"][:_MOST_CLUSTERS], summary["features"]
    columns = {
        "cluster": list(map(str, range(len(sizes)))),
        "size": [f"{size:,}" for size in sizes],
        "share": [f"{size / counted['rows']:.1%}" for size in sizes],
    }
    for index, name in enumerate(features[:50]):
        short = name if len(name) <= _WIDEST_NAME else f"{name[: _WIDEST_NAME - 3]}..."
        while (short := short.replace("\n", " ")) in columns:
            short += "'"
        columns[short] = [_figure(center[index]) for center in summary["centers"][: len(sizes)]]
    say()
    say(f"{counted['rows']:,} rows in {summary['k']} clusters, with m={summary['m']:g}:")
    hidden = {"features": len(features) + 3 - len(_table(columns))}
    hidden["clusters"] = summary["k"] - len(sizes)
    if more := [what for what, count in hidden.items() if count]:
        say(f"summary.json has the other {' and '.join(more)}.")
    say()
    for cluster, name in enumerate(summary["names"][: len(sizes)]):
        say(f"{cluster:>9}  {' '.join(name.split())}")


def drift_in_words(drift: Mapping[str, Any]) -> str:
    changes = drift["changes"]
    moved = max(drift["clusters"], key=lambda cluster: cluster["center_shift"])
    return (
        f"Drift is {drift['drift']:.3f}, the largest of three changes: the cost per row, "
        f"{changes['cost']:+z.1%}; the clusters' shares, {changes['shares']:.1%} of the rows; and "
        f"centre {moved['cluster']}, {changes['centers']:.1%} of the way to its nearest neighbour."
    )


def show_ending(summary: Mapping[str, Any], drift: Mapping | None, written: list[str]) -> None:
    say()
    counts = summary.get("row_counts", {})
    meanings = {
        "incomplete": "had missing cells and were clustered on the others",
        "skipped": "had missing cells and were skipped",
        "empty": "had no values and got no cluster",
        "zero_weight": "had no weight",
    }
    for kind, meaning in meanings.items():
        if counts.get(kind):
            _paragraph(f"{counts[kind]:,} of the rows {meaning}.")
    for reason in summary.get("choices", {}).values():
        _paragraph(in_job_terms(reason))
    for name, value in summary.get("details", {}).items():
        figures = ", ".join(f"{one:.4g}" for one in (value if isinstance(value, list) else [value]))
        _paragraph(f"{name.replace('_', ' ').capitalize()}: {figures}.")
    if drift:
        _paragraph(drift_in_words(drift))
    for warning in summary["warnings"]:
        _paragraph(f"Warning: {warning}")
    say(f"Wrote {' and '.join(written)}")


def _paragraph(text: str) -> None:
    say(textwrap.fill(text, _width(), subsequent_indent="  ", break_on_hyphens=False))


def _table(columns: Mapping[str, list[str]]) -> list[str]:
    """Print the first columns that fit the terminal, two at least, and return their names."""
    lines = [""] * (1 + len(next(iter(columns.values()))))
    shown: list[str] = []
    for name, cells in columns.items():
        width = 2 + max(map(_length, (name, *cells)))
        if len(shown) > 1 and _length(lines[0]) + width > _width():
            break
        for row, cell in enumerate((name, *cells)):
            lines[row] += " " * (width - _length(cell)) + cell
        shown.append(name)
    say("\n".join(lines))
    return shown


def _figure(value: float | None, large: float = 1e12) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e3 <= abs(value) < large else f"{value:#.4g}".rstrip(".")


def _length(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _width() -> int:
    return max(shutil.get_terminal_size((120, 24)).columns, 60)
