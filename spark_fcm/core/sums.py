"""What a pass brings back: named values that add up over blocks, in any order."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

from spark_fcm.core.rows import Array

State = dict[str, Array]
"""What a fit iterates on. It has "centers", and every array has one entry per cluster."""

Sums = dict[Any, Any]
"""Numbers, arrays, anything else that has `+`, or further Sums. An absent name counts as zero."""


def add(first: Sums, second: Sums) -> Sums:
    merged = dict(first)
    for name, value in second.items():
        if name not in merged:
            merged[name] = value
        elif isinstance(value, dict):
            merged[name] = add(merged[name], value)
        else:
            merged[name] = merged[name] + value
    return merged


def total(parts: Iterable[Sums]) -> Sums:
    return reduce(add, parts, {})
