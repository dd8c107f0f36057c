"""How to read the input. Whatever is not given is worked out from the file."""

import codecs
import re
from dataclasses import dataclass
from typing import Any

from spark_fcm.cli.options import PAIRS
from spark_fcm.core import kinds
from spark_fcm.core.kinds import Kind, choice, whole
from spark_fcm.core.settings import Declared, setting

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
RUNS = {"tabs": "\t(?: *\t)*", "whitespace": "[ \t]+"}  # delimiters that are patterns


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError from None


def _delimiter(value: Any) -> str:
    text = _DELIMITERS.get(value, value)
    if text not in RUNS and not re.fullmatch(r'[^a-zA-Z0-9"\r\n]+', text):
        raise ValueError
    return text


def _words(value: Any) -> list[str]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return [str(item).strip().lower() for item in items]


@dataclass(frozen=True)
class ReadSettings(Declared):
    """How to read the input."""

    format: str | None = setting(
        None, kinds.TEXT, "csv, parquet, json, orc or any Spark format; by default from the files."
    )
    read_options: dict[str, str] | None = setting(
        None, PAIRS, "Options for Spark's reader, each as key=value."
    )
    encoding: str | None = setting(
        None,
        Kind("the name of an encoding, such as cp1252", _encoding),
        "Encoding of a text file that is not UTF-8, such as cp1252, gbk or utf-16.",
    )
    delimiter: str | None = setting(
        None,
        Kind("one or more symbols, 'tab', 'space', 'tabs' or 'whitespace'", _delimiter),
        "CSV: what separates cells. 'tabs' and 'whitespace' take a run of them as one.",
    )
    decimal: str | None = setting(
        None, choice(".", ","), "The decimal mark, '.' or ','. The other one may group thousands."
    )
    header: bool | None = setting(None, kinds.BOOLEAN, "CSV: whether a row names the columns.")
    skip_rows: int | None = setting(
        None, whole(0, 1000), "CSV: lines above the table, blank ones included."
    )
    header_rows: int | None = setting(
        None, whole(1, 100), "CSV: rows of the header. The first has the names; 2 skips units."
    )
    totals: str = setting(
        "auto",
        choice("auto", "drop", "keep"),
        "CSV: rows of totals. 'auto' leaves out those that are labelled and add up.",
    )
    missing: list[str] | None = setting(
        None,
        Kind("a list of words (unknown,-999)", _words),
        "More spellings of a missing number, beside blank, NA, N/A, NaN, null and the like.",
    )

    @property
    def spark_options(self) -> dict[str, str]:
        """The pass-through options under lower-case keys, as Spark compares them."""
        return {key.lower(): text for key, text in (self.read_options or {}).items()}
