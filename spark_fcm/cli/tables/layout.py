"""Where the table starts in a CSV, and what its columns are called."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from spark_fcm.cli.tables.dialect import Row, usual_width
from spark_fcm.cli.tables.notation import Notation, is_number
from spark_fcm.cli.tables.settings import ReadSettings
from spark_fcm.core.errors import DataError

_EXAMINED_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """`above` are the rows before the data: titles, the header and units."""

    above: list[Row]
    header: Row | None
    data: list[Row]
    names: list[str]
    unnamed: list[int]  # columns whose names are made up
    least: int  # cells that a row must have
    width: int  # cells that most rows have, with blank ones after the last column


def find_layout(rows: list[Row], settings: ReadSettings) -> Layout:
    first = sum(row.line <= (settings.skip_rows or 0) for row in rows)
    top = rows[first : first + _EXAMINED_ROWS]
    if not top:
        raise DataError("The file has no rows" + (" below --skip-rows." if first else "."))
    if settings.header is False:
        at = None
    elif settings.skip_rows is not None and (settings.header or settings.header_rows):
        at = 0
    else:
        at = _Top(top, settings).find_header()

    start = first if at is None else first + at + (settings.header_rows or 1)
    header = None if at is None else top[at]
    data = rows[start:]
    width = usual_width(data)
    titles = [cell.strip() for cell in header.cells] if header else [""] * width
    if header:
        least = max(i for i, title in enumerate(titles, 1) if title)
    else:
        usual = [row.cells for row in data if len(row.cells) == width]
        least = next(i for i in range(width, 0, -1) if any(c[i - 1].strip() for c in usual))
    unnamed = [i for i, title in enumerate(titles) if not title]
    width = max(width, len(titles))
    return Layout(rows[:start], header, data, _distinct(titles), unnamed, least, width)


def _distinct(titles: list[str]) -> list[str]:
    """Names that differ by more than case, as Spark needs them to."""
    written = {title.lower() for title in titles}
    names: dict[str, str] = {}
    for position, title in enumerate(titles):
        name = stem = title or f"_c{position}"
        copy = 1
        while name.lower() in names or (name != title and name.lower() in written):
            copy += 1
            name = f"{stem}_{copy}"
        names[name.lower()] = name
    return list(names.values())


class _Top:
    """The first rows of a file. A header is a row with words above the columns of numbers."""

    def __init__(self, rows: list[Row], settings: ReadSettings) -> None:
        self.rows, self.settings = rows, settings
        self.notation = Notation(missing=tuple(settings.missing or ()))
        body = rows[len(rows) // 2 :][-20:]
        self.width = usual_width(body)
        self.body = [row for row in body if len(row.cells) == self.width]
        self.usual = median(row.filled for row in self.body)
        self.numeric = [i for i in range(self.width) if self._holds_numbers(i)]

    def _holds_numbers(self, column: int) -> bool:
        cells = [row.cells[column] for row in self.body]
        cells = [cell for cell in cells if not self.notation.is_missing(cell)]
        return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)

    def _count(self, row: Row) -> tuple[int, int]:
        """How many numbers, and how many words, a row has in the columns of numbers."""
        cells = [row.cells[i] for i in self.numeric if i < len(row.cells)]
        cells = [cell for cell in cells if not self.notation.is_missing(cell)]
        numbers = sum(map(is_number, cells))
        return numbers, len(cells) - numbers

    def _is_full(self, row: Row) -> bool:
        return 2 * row.filled > self.usual

    def _is_data(self, row: Row) -> bool:
        numbers, words = self._count(row)
        reaches = len(row.cells) > self.numeric[-1]
        return numbers > 0 and numbers >= words and reaches and self._is_full(row)

    def find_header(self) -> int | None:
        rows = self.rows
        if not self.numeric:
            return next(i for i, row in enumerate(rows) if self._is_full(row))
        start = next((i for i, row in enumerate(rows) if self._is_data(row)), len(rows))
        wordy = [i for i in range(start) if self._count(rows[i])[1]]
        fullest = max(wordy, key=lambda i: rows[i].filled, default=None)
        if fullest is None or not self._is_full(rows[fullest]):
            return self._header_of_numbers(min(start, len(rows) - 1))
        below = [i for i in wordy if i >= fullest + (self.settings.header_rows or 1)]
        if below and rows[below[0]].cells != rows[fullest].cells:
            upper, lower = rows[fullest], rows[below[0]]
            raise DataError(
                f"Lines {upper.line} ({_shown(upper)}) and {lower.line} ({_shown(lower)}) both "
                f"look like a header. If line {lower.line} holds units, give --header-rows "
                f"{below[0] - fullest + 1}; if it holds the names, --skip-rows {lower.line - 1}; "
                f"if it is data, --skip-rows {upper.line - 1} --header true."
            )
        return fullest

    def _header_of_numbers(self, start: int) -> int | None:
        """No row has words above the numbers. The names may be numbers, or there are none."""
        row = self.rows[start]
        names = [int(cell) for cell in row.cells if cell.strip().isdecimal()]
        steps = {b - a for a, b in pairwise(names)}
        series = len(steps) == 1 and min(steps) > 0 and len(names) == self._count(row)[0]
        below = [cell.strip() for other in self.body if other != row for cell in other.cells]
        numbers = [cell for cell in below if is_number(cell)]
        years = series and all(1800 <= name <= 2200 for name in names)
        counted = series and names == list(range(len(names)))  # as pandas saves an array
        fractions = 2 * sum(not cell.lstrip("-").isdecimal() for cell in numbers) > len(numbers)
        if (
            self.settings.header
            or self.settings.header_rows
            or (years and not any(len(cell) == 4 and "1800" <= cell <= "2200" for cell in numbers))
            or (counted and (fractions or not row.cells[0].strip()))
        ):
            return start
        for lower in self.rows[start + 1 : start + 20]:  # details such as 'Rows,150' pass for data
            if self._count(lower) == (0, len(self.numeric)) and len(self.numeric) > 1:
                raise DataError(
                    f"Line {lower.line} ({_shown(lower)}) looks like a header, but has numbers "
                    f"above it. Give --skip-rows {lower.line - 1}, or else --header false."
                )
        doubtful = series and len(names) >= (3 if years or counted else 5)
        if doubtful or self._count(row)[1]:
            raise DataError(
                f"Line {row.line} ({_shown(row)}) could be a header or data. "
                "Give --header true or --header false."
            )
        for above in self.rows[:start]:
            if not self._count(above)[0]:
                raise DataError(
                    f"Line {above.line} ({_shown(above)}) does not fit the {self.width} columns "
                    f"below it. If it is a title, give --skip-rows {row.line - 1}; if it is data, "
                    "--header false; if it is the header, the right --delimiter."
                )
        return None


def _shown(row: Row) -> str:
    cells = [repr(cell[:20]) for cell in row.cells if cell.strip()]
    return ", ".join(cells[:4]) + (", …" if len(cells) > 4 else "")
