"""A CSV as a table: every cell read by Spark as text, and every row checked once."""

from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StringType, StructField, StructType

from spark_fcm.cli.tables import encodings
from spark_fcm.cli.tables.dialect import QUOTE_ADVICE
from spark_fcm.cli.tables.files import Files
from spark_fcm.cli.tables.notation import is_number, literal
from spark_fcm.cli.tables.profile import add_up
from spark_fcm.cli.tables.settings import RUNS, ReadSettings
from spark_fcm.cli.tables.sniffing import RAGGED_ADVICE, Sniffed, key_of, sniff_csv
from spark_fcm.cli.tables.survey import Survey
from spark_fcm.cli.tables.table import Contents
from spark_fcm.cli.tables.totals import find_totals
from spark_fcm.core.errors import DataError
from spark_fcm.spark.names import quoted

_UNEVEN = "__uneven"
_SETTINGS = {  # Spark's options that are also settings, since the sniffing needs them
    "sep": "delimiter",
    "delimiter": "delimiter",
    "header": "header",
    "encoding": "encoding",
    "charset": "encoding",
}


def read_csv(files: Files, settings: ReadSettings, partition_filters: list[str]) -> Contents:
    settings = _with_options(settings)
    head = files.head()
    text = encodings.decode(head, settings.encoding, files.name)
    sniffed = sniff_csv(text, head.whole, settings)
    layout, surveyor = sniffed.layout, sniffed.surveyor
    scan = _Scan(
        files,
        sniffed,
        settings,
        partition_filters,
        passed_over=[row.cells for row in layout.above],
        multi_line=sniffed.line_breaks or encodings.is_wide(settings.encoding),
    )
    # Options that Python's parser does not share may change what Spark reads.
    shared = settings.spark_options.keys() <= {*_SETTINGS, "inferschema"}
    in_hand = head.whole and len(files.uris) == 1 and shared and not partition_filters
    sample, notes = sniffed.columns, list(sniffed.notes)

    if in_hand:
        survey = surveyor.of_columns(sample)
    else:
        survey = scan.survey()
        if survey.open_quote and not scan.multi_line:
            scan = replace(scan, multi_line=True)
            survey = scan.survey()
        _check(survey, scan)

    if totals := find_totals(survey, surveyor.notation, settings.totals):
        rows = [[cell or "" for cell in row] for row in totals]
        scan = replace(scan, passed_over=scan.passed_over + rows)
        sample = _without(sample, rows)
        survey = surveyor.of_columns(sample) if in_hand else scan.survey()
        notes.append(f"left out {len(rows):,} row{'s' * (len(rows) > 1)} of totals")
    if not survey.rows and not partition_filters:
        raise DataError(f"{files.name} has a header but no rows.")
    scan.check_nothing_else_is_passed_over(survey)

    profiles = survey.profiles.columns
    kept = [
        i
        for i, profile in enumerate(profiles)
        if profile.written or i not in layout.unnamed or (i < layout.least and not layout.header)
    ]
    names = [layout.names[i] for i in kept]
    partitions = [name for name in files.partitions.names if name not in names]
    frame = scan.rows().where(scan.is_data())
    frame = frame.selectExpr(*map(_cell, kept), *map(quoted, partitions))
    return Contents(
        frame.toDF(*names, *partitions),
        notes=notes,
        notation=surveyor.notation,
        untyped=names,
        unnamed=[layout.names[i] for i in layout.unnamed if layout.header],
        sample={layout.names[i]: sample[i] for i in kept},
        profiles={layout.names[i]: profiles[i] for i in kept},
    )


def _with_options(settings: ReadSettings) -> ReadSettings:
    options = settings.spark_options
    for option, name in _SETTINGS.items():
        if option in options and getattr(settings, name) is None:
            settings = replace(settings, **{name: settings.options()[name].parse(options[option])})
    return settings


def _cell(position: int) -> str:
    return f"__{position}"


def _without(columns: list[pa.Array], rows: list[list[str]]) -> list[pa.Array]:
    by_row = zip(*(cells.fill_null("").to_pylist() for cells in columns), strict=True)
    keep = pa.array([list(cells) not in rows for cells in by_row], pa.bool_())
    return [cells.filter(keep) for cells in columns]


def _check(survey: Survey, scan: "_Scan") -> None:
    several = " All the files must have the same columns." * (len(scan.files.uris) > 1)
    if survey.ragged and "mode" not in scan.settings.spark_options:
        raise DataError(f"{survey.ragged}. {RAGGED_ADVICE}{several}")
    if survey.undecoded and not scan.settings.encoding:
        raise DataError(
            f"{scan.files.name} is not UTF-8: see {survey.undecoded[:60]!r}. {encodings.ADVICE}"
        )
    # A quote that is never closed makes one last cell of the rest of the file.
    _, *lines = ((survey.last or [""])[-1] or "").splitlines() or [""]
    surveyor = scan.sniffed.surveyor
    if lines and not any(surveyor.misfit(x.split(surveyor.dialect.delimiter)) for x in lines):
        raise DataError(f"A quote before {lines[0][:60]!r} is never closed. {QUOTE_ADVICE}")
    if several and (header := scan.sniffed.layout.header):
        titles = {cell.strip().lower() for cell in header.cells}
        for name, profile in zip(scan.sniffed.layout.names, survey.profiles.columns, strict=True):
            if not profile.is_text and profile.word and profile.word.lower() in titles:
                raise DataError(f"One file has {profile.word!r} in place of {name!r}.{several}")


@dataclass(frozen=True)
class _Scan:
    """Spark's reading of the files.

    Spark numbers no lines, so titles, headers and totals are `passed_over` by their text. That
    keeps the read parallel, and serves every file of a folder.
    """

    files: Files
    sniffed: Sniffed
    settings: ReadSettings
    partition_filters: list[str]
    passed_over: list[list[str]]
    multi_line: bool

    @property
    def _cells(self) -> list[str]:
        return [_cell(i) for i in range(len(self.sniffed.layout.names))]

    def rows(self) -> DataFrame:
        """The cells, the partition columns, and the text of each row of an unusual length."""
        dialect, width = self.sniffed.surveyor.dialect, self.sniffed.layout.width
        partitions = list(map(quoted, self.files.partitions.names))
        if dialect.delimiter in RUNS:
            line = f"btrim({_cell(0)}, {literal(' ' + chr(9))})"
            parts = f"split({line}, {literal(RUNS[dialect.delimiter])})"
            frame = self._load([_cell(0)], sep="\x1f", quote="")
            frame = frame.selectExpr(f"{line} as __line", f"{parts} as __parts", *partitions)
            cells = [f"get(__parts, {i})" for i in range(width)]
            uneven = f"if(size(__parts) = {width}, null, __line)"
        else:
            cells = [_cell(i) for i in range(width)]
            frame = self._load([*cells, _UNEVEN], sep=dialect.delimiter, quote=dialect.quote)
            uneven = _UNEVEN
            if spare := cells[len(self._cells) :]:
                text = ", ".join(f"coalesce({cell}, '')" for cell in cells)
                text = f"concat_ws({literal(dialect.delimiter)}, {text})"
                uneven = (
                    f"coalesce({uneven}, if(coalesce({', '.join(spare)}) is null, null, {text}))"
                )
        if self.multi_line:  # then Spark keeps a byte-order mark, and the \r of mixed line ends
            cells[0] = f"nullif(trim(leading {literal(chr(0xFEFF))} from {cells[0]}), '')"
            cells[-1] = f"nullif(trim(trailing {literal(chr(13))} from {cells[-1]}), '')"
        for condition in self.partition_filters:
            frame = frame.where(condition)
        named = [f"{cell} as {name}" for cell, name in zip(cells, self._cells, strict=False)]
        return frame.selectExpr(*named, f"{uneven} as {_UNEVEN}", *partitions)

    def _load(self, columns: list[str], sep: str, quote: str) -> DataFrame:
        files, dialect = self.files, self.sniffed.surveyor.dialect
        options = {
            "sep": sep,
            "quote": quote,
            "escape": dialect.escape,
            "encoding": encodings.for_spark(files.spark, self.settings.encoding or "utf-8"),
            "ignoreleadingwhitespace": str(dialect.spaced),
            "multiline": str(self.multi_line),
            "columnnameofcorruptrecord": _UNEVEN,
        }
        options |= {key: text for key, text in files.options.items() if key not in _SETTINGS}
        fields = [StructField(name, StringType()) for name in columns]
        schema = StructType(fields + files.partitions.fields)
        return files.spark.read.options(**options).schema(schema).csv(files.path)

    def _is_one_of(self, rows: list[list[str]]) -> str:
        gap, width = literal("\x1f"), len(self._cells)
        cells = f"transform(array({', '.join(self._cells)}), cell -> trim(cell))"
        key = f"btrim(array_join({cells}, {gap}, ''), {gap})"
        keys = sorted({key_of(row[:width]) for row in rows})
        # The first cell alone clears nearly every row, so the key is seldom built.
        firsts = sorted({row[0].strip(" ") for row in rows})
        return (
            f"if(trim(coalesce({_cell(0)}, '')) in ({', '.join(map(literal, firsts))}), "
            f"{key} in ({', '.join(map(literal, keys))}), false)"
        )

    def is_data(self) -> str:
        return f"not {self._is_one_of([[''], *self.passed_over])}"

    def survey(self) -> Survey:
        surveyor = self.sniffed.surveyor
        frame = self.rows().selectExpr(*self._cells, f"{self.is_data()} as __data", _UNEVEN)
        nothing = surveyor.of_columns([cells[:0] for cells in self.sniffed.columns])
        return add_up(frame, surveyor.of_batch, nothing)

    def check_nothing_else_is_passed_over(self, survey: Survey) -> None:
        """A skipped row that has only numbers above the numbers could equal a row of data."""
        numeric = [i for i, p in enumerate(survey.profiles.columns) if p.numbers > p.strays]
        alike = [
            row
            for row in self.passed_over
            if len(row) >= self.sniffed.layout.least
            and (cells := [row[i] for i in numeric if i < len(row) and row[i].strip()])
            and all(map(is_number, cells))
            and row not in [[cell or "" for cell in total] for total in survey.labelled]
        ]
        if not alike:
            return
        if self.rows().where(self._is_one_of(alike)).count() > len(alike) * len(self.files.uris):
            raise DataError(
                f"The skipped row {', '.join(alike[0]):.100} occurs again among the data, and "
                "Spark cannot tell the two apart. Remove it from the file."
            )
