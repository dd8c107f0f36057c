"""The kinds of value that a setting takes.

A kind accepts a Python value or the text of a flag, and gives back plain data that JSON can hold.
"""

import json
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Kind:
    """`convert` raises ValueError or TypeError for a value that is not as `expects` says."""

    expects: str
    convert: Callable[[Any], Any]

    def __or__(self, other: "Kind") -> "Kind":
        def either(value: Any) -> Any:
            try:
                return self.convert(value)
            except (ValueError, TypeError):
                return other.convert(value)

        return Kind(f"{self.expects} or {other.expects}", either)


def _require(holds: object) -> None:
    if not holds:
        raise ValueError


def number(expects: str, allowed: Callable[[float], bool]) -> Kind:
    def convert(value: Any) -> float:
        _require(not isinstance(value, bool) and math.isfinite(float(value)))
        _require(allowed(float(value)))
        return float(value)

    return Kind(expects, convert)


def whole(least: float = -math.inf, most: float = math.inf) -> Kind:
    def convert(value: Any) -> int:
        _require(not isinstance(value, bool) and float(value).is_integer())
        _require(least <= int(value) <= most)
        return int(value)

    span = f" from {least:,}" if least > -math.inf else ""
    span += f" to {most:,}" if most < math.inf else ""
    return Kind(f"a whole number{span}", convert)


def choice(*words: str) -> Kind:
    def convert(value: Any) -> str:
        _require(isinstance(value, str) and value in words)
        return value

    return Kind(" or ".join(map(repr, words)), convert)


def _boolean(value: Any) -> bool:
    _require(str(value).lower() in ("true", "false"))
    return str(value).lower() == "true"


def _text(value: Any) -> str:
    text = os.fspath(value)
    _require(isinstance(text, str))
    return text


def _columns(value: Any) -> list[str | int]:
    items = value.split(",") if isinstance(value, str) else value
    columns = [item if isinstance(item, str) else whole(0).convert(item) for item in items]
    _require(len(set(columns)) == len(columns))
    return columns


def _column_groups(value: Any) -> list[list[str | int]]:
    if isinstance(value, str):
        return [_columns(group) for group in value.split(";")]
    groups = [_columns([group] if isinstance(group, str) else group) for group in value]
    _require(all(groups))
    return groups


def _matrix(value: Any) -> list[list[float]]:
    rows = json.loads(value) if isinstance(value, str) else value
    matrix = np.array([row.toArray() if hasattr(row, "toArray") else row for row in rows], float)
    _require(matrix.ndim == 2 and matrix.size and np.isfinite(matrix).all())
    return matrix.tolist()


def _model(value: Any) -> Any:
    return value if hasattr(value, "fitted_") else _text(value)


AUTO = choice("auto")
BOOLEAN = Kind("true or false", _boolean)
POSITIVE = number("a number above 0", lambda value: value > 0)
TEXT = Kind("text", _text)
COLUMNS = Kind("a list of distinct columns (a,b,c)", _columns)
COLUMN_GROUPS = Kind("a list of lists of columns (a,b;c,d)", _column_groups)
MATRIX = Kind("a list of equally long lists of finite numbers", _matrix)
MODEL = Kind("a fitted model or the path of a saved one", _model)
