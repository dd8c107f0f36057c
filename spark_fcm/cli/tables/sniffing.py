"""All that the head of a CSV tells, worked out on the driver."""

from dataclasses import dataclass, replace
from itertools import zip_longest

import pyarrow as pa

from spark_fcm.cli.tables.dialect import Dialect, sniff
from spark_fcm.cli.tables.encodings import UNDECODED, decode, require_decoded
from spark_fcm.cli.tables.files import Head
from spark_fcm.cli.tables.layout import Layout, find_layout
from spark_fcm.cli.tables.notation import Notation, find_decimal
from spark_fcm.cli.tables.settings import ReadSettings
from spark_fcm.cli.tables.survey import Surveyor
from spark_fcm.core.errors import DataError, listing

RAGGED_ADVICE = (
    "Mend the row, put quotes around cells that hold the delimiter, or give the right --delimiter."
)
_SPOKEN = {";": "semicolons", "\t": "tabs", " ": "spaces", "tabs": "runs of tabs"}


@dataclass(frozen=True)
class Sniffed:
    """`columns` are the cells of the head's data rows, null where they are empty."""

    layout: Layout
    surveyor: Surveyor
    columns: list[pa.Array]
    line_breaks: bool  # inside quotes
    notes: list[str]


def sniff_csv(head: Head, settings: ReadSettings, name: str) -> Sniffed:
    text = decode(head, settings.encoding, name)
    options = settings.spark_options
    quote = options.get("quote", '"')
    given = Dialect(",", quote, options.get("escape", quote), options.get("comment", ""))
    dialect = given.using(settings.delimiter, text) if settings.delimiter else sniff(text, given)
    rows = list(dialect.rows(text, head.whole))
    if not head.whole and not text.endswith("\n"):
        rows = rows[:-1]
    layout = find_layout(rows, settings)
    # Titles above the table and remarks beside it are no part of it.
    for row in filter(None, [layout.header, *layout.data]):
        cells = " ".join(row.cells[: layout.least])
        require_decoded(cells, settings.encoding, f"Line {row.line:,} of {name}")

    surveyor = Surveyor(dialect, Notation(), layout.least, len(layout.names))
    repeated = {key_of(row.cells) for row in layout.above}
    data = [row for row in layout.data if key_of(row.cells) not in repeated]
    for row in data if "mode" not in options else ():
        if misfit := surveyor.misfit(row.cells):
            raise DataError(f"Line {row.line:,} {misfit}. {RAGGED_ADVICE}")

    blank = [""] * len(layout.names)
    by_column = list(zip_longest(blank, *(row.cells for row in data)))[: len(blank)]
    columns = [pa.array([cell or None for cell in cells[1:]], pa.string()) for cells in by_column]
    named = zip(layout.names, columns, strict=True)
    decimal = settings.decimal or find_decimal(named, dialect.delimiter)
    notation = Notation(decimal, tuple(settings.missing or ()))
    line_breaks = any("\n" in (joined := "".join(row.cells)) or "\r" in joined for row in rows)
    notes = _notes(dialect, layout, notation)
    if UNDECODED in text and settings.encoding != "utf-8":
        notes.append(f"text around the table shows {UNDECODED}: give --encoding to keep it exactly")
    return Sniffed(layout, replace(surveyor, notation=notation), columns, line_breaks, notes)


def key_of(cells: list[str]) -> str:
    """A row's text without its delimiters and blanks: how Spark knows the rows to pass over."""
    return "\x1f".join(cell.strip(" ") for cell in cells).strip("\x1f")


def _notes(dialect: Dialect, layout: Layout, notation: Notation) -> list[str]:
    notes = []
    if dialect.delimiter != ",":
        notes.append(f"separated by {_SPOKEN.get(dialect.delimiter, dialect.delimiter)}")
    if notation.decimal == ",":
        notes.append("decimal commas")
    if skipped := [row.line for row in layout.above if row != layout.header]:
        notes.append(f"skipped line{'s' * (len(skipped) > 1)} {listing(skipped, 5)}")
    if not layout.header:
        return [*notes, f"no header: the columns are _c0 to {layout.names[layout.least - 1]}"]
    pairs = zip(layout.names, layout.header.cells, strict=True)
    if renamed := [name for name, title in pairs if title.strip() not in (name, "")]:
        notes.append(f"repeated names became {listing(renamed, 5)}")
    return notes
