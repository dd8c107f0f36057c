"""One look at every row of a CSV, before anything is computed from it."""

from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from spark_fcm.cli.tables.dialect import Dialect
from spark_fcm.cli.tables.encodings import UNDECODED
from spark_fcm.cli.tables.notation import Notation, count
from spark_fcm.cli.tables.profile import Profiles
from spark_fcm.cli.tables.settings import RUNS

Cells = tuple[str | None, ...]

_TOTAL = (
    r"(?i)^\s*((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt(summe)?|average|mean"
    r"|итого|合计|总计|合計)\s*:?\s*$"
)
MOST_TOTALS = 1000


@dataclass(frozen=True)
class Survey:
    """What some rows hold. Surveys add up, in the order of the rows."""

    profiles: Profiles
    rows: int = 0
    last: Cells = ()
    labelled: tuple[Cells, ...] = ()  # rows with a cell such as 'Total'
    ragged: str | None = None  # the first row with the wrong number of cells, in words
    open_quote: bool = False  # a line seems to start or end inside quotes
    undecoded: str | None = None  # a cell with bytes that the encoding lacks

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.profiles + other.profiles,
            self.rows + other.rows,
            other.last or self.last,
            (self.labelled + other.labelled)[:MOST_TOTALS],
            self.ragged or other.ragged,
            self.open_quote or other.open_quote,
            self.undecoded or other.undecoded,
        )


@dataclass(frozen=True)
class Surveyor:
    """Surveys rows that must have from `least` to `most` cells, blank ones at the end aside."""

    dialect: Dialect
    notation: Notation
    least: int
    most: int

    def misfit(self, cells: list[str]) -> str | None:
        if len(cells) >= self.least and not "".join(cells[self.most :]).strip():
            return None
        shown = (" " if self.dialect.delimiter in RUNS else self.dialect.delimiter).join(cells)
        cells_found = f"{len(cells):,} cell" + "s" * (len(cells) > 1)
        return f"has {cells_found} where the table has {self.most:,}: {shown[:100]!r}"

    def of_columns(self, columns: list[pa.Array]) -> Survey:
        profiles = Profiles.of(columns, self.notation)
        rows = len(columns[0])
        labelled: set[int] = set()
        undecoded = None
        for at, (cells, profile) in enumerate(zip(columns, profiles.columns, strict=True)):
            if profile.words:
                hits = pc.indices_nonzero(pc.match_substring_regex(cells, _TOTAL))
                labelled.update(hits[:MOST_TOTALS].to_pylist())
                broken = cells.filter(pc.match_substring(cells, UNDECODED))
                if len(broken) and at < self.least:
                    undecoded = broken[0].as_py()

        def row(position: int) -> Cells:
            return tuple(cells[position].as_py() for cells in columns)

        return Survey(
            profiles,
            rows,
            last=row(rows - 1) if rows else (),
            labelled=tuple(map(row, sorted(labelled))),
            undecoded=undecoded,
        )

    def of_batch(self, batch: pa.RecordBatch) -> Survey:
        """A batch has the cells, then whether the row is data, then its text if it is uneven."""
        *columns, is_data, uneven = batch.columns
        ragged, open_quote = None, False
        for position in pc.indices_nonzero(uneven.is_valid()).to_pylist():
            text = uneven[position].as_py()
            open_quote |= bool(self.dialect.quote) and text.count(self.dialect.quote) % 2 == 1
            for row in () if ragged else self.dialect.rows(text, strict=False):
                blank = not "".join(row.cells[: self.most]).strip()
                if (is_data[position].as_py() or blank) and (misfit := self.misfit(row.cells)):
                    ragged = f"A row {misfit}"
        if count(pc.invert(is_data)):
            columns = [cells.filter(is_data) for cells in columns]
        survey = self.of_columns(columns)
        # The rest of a broken cell can have as many delimiters as a row, but hardly its numbers.
        profiles = survey.profiles.columns
        if self.dialect.quote and any(p.strays and not p.is_text for p in profiles):
            closed = (count(pc.ends_with(cells, self.dialect.quote)) for cells in columns)
            open_quote |= any(closed)
        return replace(survey, ragged=ragged, open_quote=open_quote)
