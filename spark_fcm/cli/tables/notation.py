"""How a file writes its numbers: one grammar, applied by Arrow to check and by Spark to read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from spark_fcm.cli.tables.sql import literal
from spark_fcm.core.errors import DataError

MISSING = ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "?", "-", ".")
SPACES = " \t\r\n\u00a0\u202f\u2009\u3000"
_GROUPING = " \u00a0\u202f\u2009'’"


@dataclass(frozen=True)
class Notation:
    """While `decimal` is unknown a point is read as one, and a comma is no part of a number."""

    decimal: str | None = None
    missing: tuple[str, ...] = ()

    @property
    def _thousands(self) -> str:
        return _GROUPING + {".": ",", ",": ".", None: ""}[self.decimal]

    @property
    def pattern(self) -> str:
        mark = f"[{self.decimal or '.'}]"
        whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:[{self._thousands}][0-9]{{3}})+"
        digits = f"(?:(?:{whole})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:e[-+]?[0-9]+)?"
        return f"(?i)^[-+−]?(?:{digits}|inf|infinity)$"

    def is_missing(self, cell: str) -> bool:
        return cell.strip(SPACES).lower() in MISSING + self.missing

    def filled(self, cells: pa.Array) -> pa.Array:
        """The cells without padding, and null where they stand for a missing number."""
        cells = pc.utf8_trim(cells, SPACES)
        absent = pc.is_in(pc.utf8_lower(cells), pa.array(MISSING + self.missing, cells.type))
        return pc.if_else(absent, None, cells)

    def numbers(self, filled: pa.Array) -> pa.Array:
        """The values of `filled` cells, null where a cell is no number."""
        cells = pc.if_else(pc.match_substring_regex(filled, self.pattern), filled, None)
        cells = pc.replace_substring_regex(cells, f"^[+]|[{self._thousands}]", "")
        cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
        return pc.cast(cells, pa.float64())

    def sql(self, plain: bool, kind: str = "double") -> str:
        """SQL for the values of the text column {0}, in which every cell is a number or missing.

        `plain` says that Spark's own cast understands all of them.
        """
        text = column = "{0}"
        if not plain:
            marks = "−" + (self.decimal or ".") + self._thousands + SPACES
            text = f"translate({column}, {literal(marks)}, '-.')"
        value = f"try_cast({text} as {kind})"
        if self.missing:
            words = ", ".join(map(literal, self.missing))
            value = f"if(lower(btrim({column}, {literal(SPACES)})) in ({words}), null, {value})"
        return f"nanvl({value}, null)" if kind == "double" else value


def count(mask: pa.Array) -> int:
    """How many are true. The array's own true_count can crash PyArrow 14."""
    return pc.sum(mask).as_py() or 0


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_EITHER.match(cell.strip(SPACES)))


_POINT, _COMMA = Notation("."), Notation(",")
_EITHER = re.compile(f"{_POINT.pattern}|{_COMMA.pattern.removeprefix('(?i)')}")


def find_decimal(columns: Iterable[tuple[str, pa.Array]], delimiter: str) -> str | None:
    """The decimal mark that the cells prove, or None if they have no marks at all."""
    proof: dict[str, str] = {}
    doubt: dict[str, str] = {}
    for name, cells in columns:
        marked = cells.filter(pc.match_substring_regex(cells, "[.,]"))
        if not len(marked):
            continue
        point, comma = _fits(marked, _POINT), _fits(marked, _COMMA)
        filled = _POINT.filled(cells).drop_null()
        numbers = pc.or_(_fits(filled, _POINT), _fits(filled, _COMMA))
        if 2 * count(numbers) < len(filled):
            continue
        only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
        mark = max(only, key=lambda mark: count(only[mark]))
        if count(only[mark]):
            proof.setdefault(mark, f"{marked.filter(only[mark])[0].as_py()!r} in column {name!r}")
        elif count(both := pc.and_(point, comma)):
            for cell in marked.filter(both).to_pylist():
                doubt.setdefault("," if "," in cell else ".", f"{cell!r} in column {name!r}")

    flags = "Give the decimal mark with --decimal . or --decimal ,"
    if len(proof) == 2:
        raise DataError(f"Numbers are written in two ways: {proof['.']}, {proof[',']}. {flags}")
    if proof:
        return next(iter(proof))
    if delimiter == ",":  # where commas separate cells, a point does not group thousands
        doubt.pop(".", None)
    for example in doubt.values():
        raise DataError(f"The mark in {example} could be for decimals or thousands. {flags}")
    return None


def _fits(cells: pa.Array, notation: Notation) -> pa.Array:
    return pc.match_substring_regex(pc.utf8_trim(cells, SPACES), notation.pattern)
