"""How the text of a CSV splits into rows and cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from spark_fcm.cli.tables.notation import is_number
from spark_fcm.cli.tables.settings import RUNS
from spark_fcm.core.errors import DataError

_TRIAL_CHARACTERS = 200_000
_TRIAL_ROWS = 100
QUOTE_ADVICE = (
    'If quotes are written as \\" give --read-options escape=\\\\, '
    "and if they are plain text --read-options quote="
)


@dataclass(frozen=True)
class Row:
    line: int  # where it starts, from 1
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


@dataclass(frozen=True)
class Dialect:
    """`spaced` means that a space follows every delimiter, and is no part of the cell."""

    delimiter: str = ","
    quote: str = '"'
    escape: str = '"'
    comment: str = ""
    spaced: bool = False

    def rows(self, text: str, whole: bool = True, strict: bool = True) -> Iterator[Row]:
        """The rows that hold anything. Unless the text is `whole`, its last row may be cut off."""
        lines = ("\n" if self._is_comment(line) else line for line in io.StringIO(text, newline=""))
        if self.delimiter in RUNS:
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield Row(number, re.split(RUNS[self.delimiter], line.strip(" \t\r\n")))
            return
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        single = self.delimiter if len(self.delimiter) == 1 else "\x1e"  # csv takes no more
        reader = csv.reader(
            (line.replace(self.delimiter, single) for line in lines),
            delimiter=single,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape if self.escape not in ("", '"', self.quote) else None,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        number = 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield Row(number, cells)
                number = reader.line_num + 1
        except csv.Error as error:
            if whole or "end of data" not in str(error):
                raise DataError(
                    f"The row on line {number:,} has a quote that is misplaced or never closed. "
                    + QUOTE_ADVICE
                ) from None

    def _is_comment(self, line: str) -> bool:
        return bool(self.comment) and line.startswith(self.comment)

    def using(self, delimiter: str, text: str) -> "Dialect":
        """This dialect with a delimiter, and with the spacing that the text shows around it."""
        dialect = replace(self, delimiter=delimiter, spaced=False)
        rows = _trial(dialect, text)
        later = [cell for row in rows[len(rows) // 2 :] for cell in row.cells[1:] if cell]
        return replace(dialect, spaced=bool(later) and all(c.startswith(" ") for c in later))


def sniff(text: str, given: Dialect) -> Dialect:
    """The dialect under which the rows are most alike in length and richest in numbers.

    csv.Sniffer counts characters, and so takes the commas of '1,5;2,5' below a title for
    delimiters. The sniffers that do better are compiled, and could not ship in the job's zip.
    """
    if declared := re.match(r'"?sep=(.)"?[\r\n]', text):
        return given.using(declared[1], text)
    for delimiters in ((",", ";", "\t", "|", "tabs"), (" ", "whitespace")):
        dialects = [given.using(delimiter, text) for delimiter in delimiters]
        scores = [_score(_trial(dialect, text)) for dialect in dialects]
        if max(scores) > (0.1 if " " in delimiters else 0):
            return dialects[scores.index(max(scores))]
    return given


def _trial(dialect: Dialect, text: str) -> list[Row]:
    return list(islice(dialect.rows(text[:_TRIAL_CHARACTERS], strict=False), _TRIAL_ROWS))


def _score(rows: list[Row]) -> float:
    width = usual_width(rows)
    if width < 2:
        return 0.0
    alike = [row.cells for row in rows if len(row.cells) == width]
    cells = [cell for row in alike[-10:] for cell in row if cell.strip()]
    return len(alike) / len(rows) * (0.1 + sum(map(is_number, cells)) / len(cells))


def usual_width(rows: list[Row]) -> int:
    """The most common number of cells, and of equally common ones the largest."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width), default=0)
