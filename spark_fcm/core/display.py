"""Results as tables, for notebooks and for pandas. Whatever a cell holds stays text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

_SHOWN_ROWS, _SHOWN_COLUMNS = 100, 24


def figure(value: Any) -> str:
    """A cell for people: three digits at least, with thousands marked. A dash is no value."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"
    return str(value)


def percent(share: float) -> str:
    """Only none and all are rounded to 0% and 100%."""
    if math.isnan(share):
        return figure(None)
    if 0 < share < 0.0095 or 0.995 <= share < 1 - 1e-12:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


class Tabular:
    """Base of a result that shows as its `to_table`."""

    def to_table(self) -> "Table":
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """As a pandas DataFrame."""
        import pandas as pd

        table = self.to_table()
        return pd.DataFrame(list(table.rows), columns=list(table.columns))

    toPandas = to_pandas

    def _repr_html_(self) -> str:
        # Jupyter would typeset what stands between two dollar signs, but for these classes.
        classes = "tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}">{"".join(t.html() for t in self._displayed())}</div>'

    def _displayed(self) -> list["Table"]:
        return [self.to_table()]


@dataclass(frozen=True, repr=False)
class Table(Tabular):
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    caption: str = ""

    def to_table(self) -> "Table":
        return self

    def html(self) -> str:
        head, *body = self._cells()
        rows = [_row("th", head), *(_row("td", row) for row in body)]
        caption = f"<caption>{escape(self._caption())}</caption>"
        return f"<table>{caption}<thead>{rows[0]}</thead><tbody>{''.join(rows[1:])}</tbody></table>"

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        return "\n".join(filter(None, [self._caption(), *lines]))

    def _cells(self) -> list[list[str]]:
        shown = [self.columns, *self.rows[:_SHOWN_ROWS]]
        return [[figure(cell) for cell in row[:_SHOWN_COLUMNS]] for row in shown]

    def _caption(self) -> str:
        if len(self.rows) <= _SHOWN_ROWS and len(self.columns) <= _SHOWN_COLUMNS:
            return self.caption
        whole = f"{len(self.rows):,} rows of {len(self.columns):,} columns"
        return f"{self.caption} (cut short: to_pandas() has all {whole})".lstrip()


def _row(tag: str, cells: list[str]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
