"""Spark's reading of a CSV: every cell as text, in parallel unless cells hold line breaks."""

from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql.types import StringType, StructField, StructType

from spark_fcm.cli.tables import encodings
from spark_fcm.cli.tables.conditions import filtered
from spark_fcm.cli.tables.files import Files
from spark_fcm.cli.tables.notation import is_number
from spark_fcm.cli.tables.profile import add_up
from spark_fcm.cli.tables.settings import RUNS, ReadSettings
from spark_fcm.cli.tables.sniffing import Sniffed, key_of
from spark_fcm.cli.tables.sql import literal
from spark_fcm.cli.tables.survey import Survey
from spark_fcm.core.errors import DataError
from spark_fcm.spark.names import quoted

_UNEVEN = "__uneven"
AS_SETTINGS = {  # Spark's options that are also settings, since the sniffing needs them
    "sep": "delimiter",
    "delimiter": "delimiter",
    "header": "header",
    "encoding": "encoding",
    "charset": "encoding",
}


def _cell(position: int) -> str:
    return f"__{position}"


@dataclass(frozen=True)
class Scan:
    """Spark numbers no lines, so titles, headers and totals are `passed_over` by their text.

    That keeps the read parallel, and serves every file of a folder.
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
        frame = reduce(filtered, self.partition_filters, frame)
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
        options |= {key: text for key, text in files.options.items() if key not in AS_SETTINGS}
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

    def frame(self, columns: dict[int, str]) -> DataFrame:
        """The rows of data: the cells at these positions under these names, and the partitions."""
        partitions = [name for name in self.files.partitions.names if name not in columns.values()]
        frame = self.rows().where(self._is_data())
        frame = frame.selectExpr(*map(_cell, columns), *map(quoted, partitions))
        return frame.toDF(*columns.values(), *partitions)

    def _is_data(self) -> str:
        return f"not {self._is_one_of([[''], *self.passed_over])}"

    def survey(self) -> Survey:
        surveyor = self.sniffed.surveyor
        frame = self.rows().selectExpr(*self._cells, f"{self._is_data()} as __data", _UNEVEN)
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
