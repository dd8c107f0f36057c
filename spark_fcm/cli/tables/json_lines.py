"""JSON lines, or one JSON array of records, as a table. No line is dropped."""

import json
import re
from contextlib import suppress

from pyspark.sql import DataFrame
from pyspark.sql import types as sql

from spark_fcm.cli.tables import encodings
from spark_fcm.cli.tables.files import Files
from spark_fcm.cli.tables.notation import Notation, literal
from spark_fcm.cli.tables.settings import ReadSettings
from spark_fcm.cli.tables.table import Contents
from spark_fcm.core.errors import DataError
from spark_fcm.spark.names import quoted

_CORRUPT = "__corrupt"
_ADVICE = "Each line must hold one object. For objects that span lines, put them in one array."


def read_json(files: Files, settings: ReadSettings) -> Contents:
    head = files.head()
    text = encodings.decode(head, settings.encoding or files.options.get("encoding"), files.name)
    is_array = text.lstrip().startswith("[")
    # With options such as mode or allowComments, the user has chosen what Spark accepts.
    strict = not any(re.match("mode|allow|multiline|linesep", key) for key in files.options)
    lines = re.split("\r\n|\r|\n", text)
    if strict and not is_array:
        for number, line in enumerate(lines if head.whole else lines[:-1], 1):
            if line.strip() and (problem := _problem(line)):
                raise DataError(f"Line {number:,} of {files.name} {problem}. {_ADVICE}")

    options = {"multiline": str(is_array), "columnnameofcorruptrecord": _CORRUPT}
    if settings.encoding and not settings.encoding.startswith("utf-8"):
        options["encoding"] = encodings.for_spark(files.spark, settings.encoding)
    frame = files.load("json", options)
    if _CORRUPT in frame.columns:
        if strict:
            raise DataError(f"{files.name} holds JSON that {_first_corrupt(frame)}. {_ADVICE}")
        frame = frame.drop(_CORRUPT)
    if strict and not is_array and not (head.whole and len(files.uris) == 1):
        _check_one_object_a_line(files)
    if frame.columns == files.partitions.names:
        raise DataError(f"{files.name} has no records.")

    # Spark sorts the keys; people expect the file's order.
    order: dict[str, int] = {}
    with suppress(ValueError):
        first, _ = json.JSONDecoder().raw_decode(text.lstrip("[ \t\r\n"))
        order = {key: position for position, key in enumerate(first)}
    names = sorted(frame.columns, key=lambda name: order.get(name, len(order)))
    frame = frame.selectExpr(*map(quoted, names))
    text_types = (sql.StringType(), sql.ArrayType(sql.StringType()))
    untyped = [column.name for column in frame.schema if column.dataType in text_types]
    return Contents(
        frame,
        Notation(settings.decimal, tuple(settings.missing or ())),
        untyped=[name for name in untyped if name not in files.partitions.names],
    )


def _problem(line: str) -> str | None:
    try:
        return None if isinstance(json.loads(line), dict) else f"is no object: {line[:100]!r}"
    except json.JSONDecodeError as error:
        return f"is not valid JSON ({error.msg.removesuffix(' at')}): {line[:100]!r}"


def _first_corrupt(frame: DataFrame) -> str:
    if frame.columns == [_CORRUPT]:  # Spark refuses to select that column alone
        return "is not valid, or is no list of objects"
    rows = frame.where(f"{_CORRUPT} is not null").take(1)
    return (rows and _problem(rows[0][_CORRUPT])) or "is not valid"


def _check_one_object_a_line(files: Files) -> None:
    """Spark reads the first object of a line and ignores what follows, as after a careless cat."""
    glued = literal(r'\}\s*\{\s*"')
    for row in files.reader().text(files.path).where(f"value rlike {glued}").take(100):
        if problem := _problem(row["value"]):
            raise DataError(f"A line of {files.name} {problem}. {_ADVICE}")
