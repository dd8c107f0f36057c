"""The input as a table whose text can be turned into numbers, safely, on demand."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as sql

from spark_fcm.cli.tables.conditions import compares_with_text, filtered, mentions, names_only
from spark_fcm.cli.tables.notation import SPACES, Notation, is_number
from spark_fcm.cli.tables.profile import Profile, Profiles, add_up, profile_of
from spark_fcm.cli.tables.sql import literal, rewritten
from spark_fcm.core.errors import DataError, listing, suggestion

_SAMPLE_CELLS = 200_000
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Contents:
    """What a reader found.

    `untyped` columns are text because the format has no types, not because someone chose so.
    `sample` has the first cells of a column, as text, and `profiles` describe all its cells.
    A reader gives those that it has; the table adds others when they are needed.
    """

    frame: DataFrame
    notation: Notation
    notes: list[str] = field(default_factory=list)
    untyped: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)
    sample: dict[str, pa.Array] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)


def is_scalar(kind: sql.DataType) -> bool:
    return isinstance(kind, sql.NumericType | sql.BooleanType)


def is_vector(kind: sql.DataType) -> bool:
    if isinstance(kind, sql.ArrayType):
        return is_scalar(kind.elementType)
    return type(kind).__name__ == "VectorUDT"


@dataclass(frozen=True)
class Table:
    """The job's input.

    `load` reads it under filters on the `partitions`. It is called on first use, so that a filter
    on them alone spares the other folders from being read and checked.
    """

    load: Callable[[list[str]], Contents]
    reading: Callable[[], AbstractContextManager[None]]
    partitions: tuple[str, ...] = ()
    partition_filters: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()

    @cached_property
    def contents(self) -> Contents:
        with self.reading():
            return self.load(list(self.partition_filters))

    @cached_property
    def types(self) -> dict[str, sql.DataType]:
        with self.reading():
            return {column.name: column.dataType for column in self.contents.frame.schema}

    @property
    def notes(self) -> list[str]:
        return self.contents.notes

    @cached_property
    def frame(self) -> DataFrame:
        """The rows that pass the filters, with every column as the input has it."""
        frame = self.contents.frame
        for condition in self.filters:
            frame = self._filtered(frame, condition)
        return frame

    def where(self, condition: str) -> "Table":
        """The rows for which a SQL condition holds. Numbers in text are compared as numbers."""
        if not self.filters and names_only(condition, self.partitions):
            return replace(self, partition_filters=(*self.partition_filters, condition))
        contents = self.contents
        table = replace(self, load=lambda _: contents, filters=(*self.filters, condition))
        table.frame  # noqa: B018  (a bad condition fails here, not on first use)
        return table

    def with_numbers(self, columns: Iterable[str]) -> DataFrame:
        """The frame with these columns numeric. Those that have such a type keep it."""
        names = [self.resolve(column) for column in columns]
        for name in names:
            self._require_numeric_type(name)
        text = [name for name in names if isinstance(self.types[name], sql.StringType)]
        if not text:
            return self.frame
        values = {}
        for name, profile in self.profiles_in_use(text).items():
            require_no_strays(name, profile)
            values[name] = self._values(profile, "double")
        return rewritten(self.frame, [(name, name, values.get(name, "{0}")) for name in self.types])

    def resolve(self, column: str) -> str:
        """The table's own spelling of a name. Case does not matter, as elsewhere in Spark."""
        if column in self.types:
            return column
        for name in self.types:
            if _folded(name) == _folded(column):
                return name
        raise DataError(
            f"There is no column {column!r}.{suggestion(column, self.types)} "
            f"The columns are {listing(self.types)}."
        )

    def samples(self, names: Sequence[str]) -> dict[str, pa.Array]:
        """The first cells of these columns, as text."""
        known = self.contents.sample
        if wanted := [name for name in names if name not in known]:
            most = max(100, min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(wanted)))
            with self.reading():
                rows = _as_text(self.contents.frame, wanted).take(most)
            for position, name in enumerate(wanted):
                known[name] = pa.array([row[position] for row in rows], pa.string())
                if len(rows) < most:
                    self.contents.profiles[name] = profile_of(known[name], self.notation_of(name))
        return {name: known[name] for name in names}

    def profiles(self, names: Sequence[str]) -> dict[str, Profile]:
        """What these columns hold, before any filter."""
        known = self.contents.profiles
        self.samples([name for name in names if name not in known])
        if wanted := [name for name in names if name not in known]:
            known.update(self._survey(self.contents.frame, wanted))
        return {name: known[name] for name in names}

    def profiles_in_use(self, names: Sequence[str]) -> dict[str, Profile]:
        """The same, but a stray value counts only if its row passes the filters."""
        profiles = self.profiles(names)
        if self.filters and (doubtful := [name for name in names if profiles[name].strays]):
            profiles |= self._survey(self.frame, doubtful)
        return profiles

    def notation_of(self, name: str) -> Notation:
        return self.contents.notation if self.types[name] == sql.StringType() else Notation()

    def _survey(self, frame: DataFrame, names: list[str]) -> dict[str, Profile]:
        notations = [self.notation_of(name) for name in names]

        def measure(batch: pa.RecordBatch) -> Profiles:
            return Profiles(list(map(profile_of, batch.columns, notations)))

        with self.reading():
            found = add_up(_as_text(frame, names), measure, Profiles([Profile()] * len(names)))
        return dict(zip(names, found.columns, strict=True))

    def _require_numeric_type(self, name: str) -> None:
        kind = self.types[name]
        if not (is_scalar(kind) or is_vector(kind) or isinstance(kind, sql.StringType)):
            raise DataError(f"Column {name!r} holds {kind.simpleString():.80}, not numbers.")

    def _values(self, profile: Profile, kind: str) -> str:
        if profile.is_boolean:
            value = f"try_cast(btrim({{0}}, {literal(SPACES)}) as boolean)"
            return f"cast({value} as double)" if kind == "double" else value
        return self.contents.notation.sql(profile.plain, kind)

    def _filtered(self, frame: DataFrame, condition: str) -> DataFrame:
        typed = {}
        mentioned = [name for name in self.contents.untyped if mentions(condition, name)]
        for name, profile in self.profiles(mentioned).items():
            is_code = profile.strays or profile.zero_led or abs(profile.total) > 2**53
            as_text = (is_code or profile.is_empty) and compares_with_text(condition, name)
            if profile.is_text or as_text:
                continue
            require_no_strays(name, profile)
            exact = profile.digits or profile.is_boolean  # a double would blur long keys
            typed[name] = self._values(profile, "decimal(30, 0)" if exact else "double")
        return filtered(frame, condition, typed)


def require_no_strays(name: str, profile: Profile) -> None:
    if not profile.strays:
        return
    value = (profile.word or profile.boolean or "")[:60]
    if not (profile.numbers or profile.booleans):
        mark = " If that is one, give --decimal." if is_number(value) else ""
        raise DataError(f"Column {name!r} holds text, such as {value!r}, not numbers.{mark}")
    more = f" and {profile.strays - 1:,} more like it" if profile.strays > 1 else ""
    way_out = f"give --missing {value!r} to treat it as a missing number"
    if is_number(value):
        way_out = "give the right --decimal"
    raise DataError(
        f"Column {name!r} has {value!r}{more} among its numbers. Mend the file, {way_out}, "
        "or leave the column out with --exclude."
    )


def _as_text(frame: DataFrame, names: list[str]) -> DataFrame:
    return rewritten(frame, [(f"_{i}", n, "cast({0} as string)") for i, n in enumerate(names)])


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().lower()
