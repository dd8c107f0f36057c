"""Bytes to text, here and in Spark, under the one encoding that the user gave or UTF-8."""

import codecs
import re
from contextlib import suppress

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_fcm.cli.tables.files import Head
from spark_fcm.core.errors import DataError

UNDECODED = "\ufffd"
_ADVICE = "Give its encoding with --encoding, such as cp1252 (Excel on Windows), gbk or utf-16"
_JAVA_NAMES = {
    "utf-8-sig": "utf-8",
    "ascii": "us-ascii",
    "iso8859-1": "iso-8859-1",
    "mac-roman": "MacRoman",
    "cp932": "MS932",
    "cp949": "MS949",
    "cp950": "MS950",
}


def decode(head: Head, encoding: str | None, name: str) -> str:
    """The text as Spark will see it: with UNDECODED for each byte that the encoding lacks."""
    decoder = codecs.getincrementaldecoder(encoding or "utf-8")("replace")
    text = decoder.decode(head.data).removeprefix("\ufeff")
    if 5 * text.count("\0") > len(text):  # it would not even split into rows
        raise DataError(f"{name} is not {encoding or 'UTF-8'} text. {_ADVICE}.")
    return text


def require_decoded(text: str, encoding: str | None, name: str) -> None:
    """Refuse text of the table that the encoding did not fit. UTF-8 may hold the mark itself."""
    if encoding != "utf-8" and (at := text.find(UNDECODED)) >= 0:
        shown = text[max(at - 30, 0) : at + 30]
        raise DataError(
            f"{name} is not {encoding or 'UTF-8'}: see {shown!r}. {_ADVICE}, "
            "or give --encoding utf-8 to keep the text as shown."
        )


def is_wide(encoding: str | None) -> bool:
    """Whether a line end takes several bytes, so that Spark cannot split the file."""
    return (encoding or "").startswith(("utf-16", "utf-32"))


def for_spark(spark: SparkSession, encoding: str) -> str:
    """Java's name for an encoding. Spark 4 needs a switch for all but the most common."""
    name = _JAVA_NAMES.get(encoding) or re.sub("-(le|be)$", r"\1", encoding)
    if name not in ("utf-8", "us-ascii", "iso-8859-1", "utf-16", "utf-16le", "utf-16be"):
        with suppress(PySparkException):  # where it is refused, the read says so
            spark.conf.set("spark.sql.legacy.javaCharsets", "true")
    return name
