"""JSON lines, or one JSON array of records, as a table. No line is dropped."""

import json
import re
from contextlib import suppress

from pyspark.sql import DataFrame
from pyspark.sql import types as sql

from spark_fcm.cli.tables import encodings
from spark_fcm.cli.tables.files import Files
from spark_fcm.cli.tables.notation import Notation
from spark_fcm.cli.tables.settings import ReadSettings
from spark_fcm.cli.tables.sql import literal, rewritten
from spark_fcm.cli.tables.table import Contents
from spark_fcm.core.errors import DataError

_CORRUPT = "__corrupt"


def read_json(files: Files, settings: ReadSettings) -> Contents:
    head = files.head()
    encoding = settings.encoding or files.options.get("encoding")
    text = encodings.decode(head, encoding, files.name)
    encodings.require_decoded(text, encoding, files.name)
    is_array = text.lstrip().startswith("[")
    if encodings.is_wide(settings.encoding) and not is_array:
        raise DataError(f"Spark cannot read JSON lines in {settings.encoding}. Save them as UTF-8.")
    # With options such as mode or allowComments, the user has chosen what Spark accepts.
    strict = not any(re.match("mode|allow|multiline|linesep", key) for key in files.options)
    lines = re.split("\r\n|\r|\n", text)
    keys: dict[str, str] = {}
    if strict and not is_array:
        for number, line in enumerate(lines if head.whole else lines[:-1], 1):
            if line.strip() and (problem := _problem(line, keys)):
                raise DataError(f"Line {number:,} of {files.name} {problem}.")

    options = {"multiline": str(is_array), "columnnameofcorruptrecord": _CORRUPT}
    if settings.encoding and not settings.encoding.startswith("utf-8"):
        options["encoding"] = encodings.for_spark(files.spark, settings.encoding)
        options["linesep"] = "\n"
    frame = files.load("json", options)
    if _CORRUPT in frame.columns:
        if strict:
            raise DataError(f"{files.name} holds text that {_first_corrupt(frame)}.")
        frame = frame.drop(_CORRUPT)
    if strict and not is_array and not (head.whole and len(files.uris) == 1):
        _check_lines(files, frame.columns)
    if frame.columns == files.partitions.names:
        raise DataError(f"{files.name} has no records.")

    # Spark sorts the keys; people expect the file's order.
    order: dict[str, int] = {}
    with suppress(ValueError):
        first, _ = json.JSONDecoder().raw_decode(text.lstrip("[ \t\r\n"))
        order = {key: position for position, key in enumerate(first)}
    names = sorted(frame.columns, key=lambda name: order.get(name, len(order)))
    frame = rewritten(frame, [(name, name, "{0}") for name in names])
    text_types = (sql.StringType(), sql.ArrayType(sql.StringType()))
    untyped = [column.name for column in frame.schema if column.dataType in text_types]
    return Contents(
        frame,
        Notation(settings.decimal, tuple(settings.missing or ())),
        untyped=[name for name in untyped if name not in files.partitions.names],
    )


def _problem(line: str, keys: dict[str, str]) -> str | None:
    """What is wrong with a line. `keys` collects the spelling of each key, by its lower case."""
    try:
        record = json.loads(line)
    except json.JSONDecodeError:
        return f"is not valid JSON, with one object to a line: {line[:100]!r}"
    if not isinstance(record, dict):
        return f"is no object: {line[:100]!r}"
    for key in record:
        if (other := keys.setdefault(key.lower(), key)) != key:
            return f"has the key {key!r}, which is also spelled {other!r}"
    return None


def _first_corrupt(frame: DataFrame) -> str:
    if frame.columns == [_CORRUPT]:  # Spark refuses to select that column alone
        return "is no valid JSON list of objects"
    rows = frame.where(f"{_CORRUPT} is not null").take(1)
    return (rows and _problem(rows[0][_CORRUPT], {})) or "is not valid JSON"


def _check_lines(files: Files, columns: list[str]) -> None:
    """Spark ignores a second object on a line, and a key that it knows in another case."""
    glued = "value rlike " + literal(r'\}\s*\{\s*"')
    known = f"array({', '.join(map(literal, columns))})"
    unknown = f"size(array_except(json_object_keys(value), {known})) > 0"
    for row in files.reader().text(files.path).where(f"{glued} or {unknown}").take(100):
        if encodings.UNDECODED in row["value"]:  # read here without the file's encoding
            continue
        if problem := _problem(row["value"], {name.lower(): name for name in columns}):
            raise DataError(f"A line of {files.name} {problem}.")
