"""What a column of text holds. Profiles of its parts add up to the profile of the whole."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from spark_fcm.cli.tables.notation import Notation, count
from spark_fcm.spark.shipping import ship


@dataclass(frozen=True)
class Profile:
    """Counts of cells by what they are, with the first example of the awkward ones."""

    written: int = 0  # not blank, though perhaps NA
    numbers: int = 0
    booleans: int = 0
    words: int = 0
    total: float = 0.0
    whole: bool = True  # no number has a fraction
    digits: bool = True  # nor a mark or an exponent
    plain: bool = True  # every number is written as Spark's cast expects
    word: str | None = None
    boolean: str | None = None
    zero_led: str | None = None

    def __add__(self, other: "Profile") -> "Profile":
        return Profile(
            self.written + other.written,
            self.numbers + other.numbers,
            self.booleans + other.booleans,
            self.words + other.words,
            self.total + other.total,
            self.whole and other.whole,
            self.digits and other.digits,
            self.plain and other.plain,
            self.word or other.word,
            self.boolean or other.boolean,
            self.zero_led or other.zero_led,
        )

    @property
    def is_empty(self) -> bool:
        return not (self.numbers or self.booleans or self.words)

    @property
    def is_boolean(self) -> bool:
        return self.booleans > self.numbers

    @property
    def strays(self) -> int:
        """How many cells stand in the way of reading the column as numbers or as booleans."""
        return self.words + min(self.numbers, self.booleans)

    @property
    def is_text(self) -> bool:
        return self.strays > max(self.numbers, self.booleans)


def profile_of(cells: pa.Array, notation: Notation) -> Profile:
    if notation.decimal != "," and not notation.missing:
        with suppress(pa.ArrowInvalid):  # the usual column needs no pattern
            values = pc.cast(cells, pa.float64())
            if not count(pc.is_nan(values)):
                return _of_numbers(cells, values, written=len(cells) - cells.null_count)

    filled = notation.filled(cells)
    values = notation.numbers(filled)
    others = filled.filter(values.is_null()).drop_null()
    truths = pc.is_in(pc.utf8_lower(others), pa.array(["true", "false"], others.type))
    usable = pc.or_(values.is_valid(), pc.is_in(filled, others.filter(truths).unique()))
    odd = "[^-+0-9a-zA-Z ]|[0-9] +[0-9]" if notation.decimal == "," else "[^-+0-9a-zA-Z. ]|. +[0-9]"
    return _of_numbers(
        filled.filter(values.is_valid()),
        values,
        written=count(pc.not_equal(pc.utf8_trim_whitespace(cells), "")),
        booleans=count(truths),
        words=count(pc.invert(truths)),
        plain=not count(pc.match_substring_regex(cells.filter(usable), odd)),
        word=_first(others.filter(pc.invert(truths))),
        boolean=_first(others.filter(truths)),
    )


def _of_numbers(cells: pa.Array, values: pa.Array, **facts: Any) -> Profile:
    whole = not count(pc.not_equal(pc.floor(values), values))
    digits, zero_led = False, None
    if whole:
        digits = not count(pc.invert(pc.ascii_is_decimal(pc.ascii_ltrim(cells, "+-"))))
        led = cells.filter(pc.and_(pc.starts_with(cells, "0"), pc.ascii_is_decimal(cells)))
        zero_led = _first(led.filter(pc.greater(pc.binary_length(led), 1)))
    return Profile(
        numbers=len(values) - values.null_count,
        total=pc.sum(values).as_py() or 0.0,
        whole=whole,
        digits=digits,
        zero_led=zero_led,
        **facts,
    )


def _first(cells: pa.Array) -> str | None:
    return cells[0].as_py() if len(cells) else None


@dataclass(frozen=True)
class Profiles:
    """The profiles of several columns."""

    columns: list[Profile]

    @classmethod
    def of(cls, columns: list[pa.Array], notation: Notation) -> "Profiles":
        return cls([profile_of(cells, notation) for cells in columns])

    def __add__(self, other: "Profiles") -> "Profiles":
        return Profiles(list(map(add, self.columns, other.columns)))


def add_up(frame: DataFrame, measure: Callable[[pa.RecordBatch], Any], start: Any) -> Any:
    """`start` plus the `measure` of every batch of a frame, in the frame's order, in one pass."""

    def partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        total = reduce(add, map(measure, batches), start)
        yield pa.RecordBatch.from_arrays([pa.array([pickle.dumps(total)])], ["part"])

    ship(frame.sparkSession)
    parts = frame.mapInArrow(partition, "part binary").collect()
    return reduce(add, (pickle.loads(part[0]) for part in parts), start)
