"""Models as plain JSON data. Nothing is pickled, and only tagged classes can be rebuilt."""

from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from spark_fcm.core.errors import ModelError


class Stored:
    """Base of the dataclasses that make up a model: `class Part(Stored, tag="part")`.

    The tag and the field names are the stored format. A field added later needs a default.
    """

    tag: ClassVar[str]
    tagged: ClassVar[dict[str, type]] = {}

    def __init_subclass__(cls, tag: str) -> None:
        cls.tag = tag
        Stored.tagged[tag] = cls


def encode(value: Any) -> Any:
    if isinstance(value, Stored):
        parts = {f.name: getattr(value, f.name) for f in fields(value)}  # type: ignore[arg-type]
        return {"$type": value.tag, **encode(parts)}
    if isinstance(value, np.ndarray):
        return {"$array": value.dtype.name, "values": value.tolist()}
    if isinstance(value, dict):
        return {name: encode(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def decode(data: Any) -> Any:
    if isinstance(data, list):
        return [decode(item) for item in data]
    if not isinstance(data, dict):
        return data
    if "$array" in data:
        return np.array(data["values"], dtype=data["$array"])
    parts = {name: decode(item) for name, item in data.items() if name != "$type"}
    if "$type" not in data:
        return parts
    if data["$type"] not in Stored.tagged:
        raise ModelError(f"The model has a part, {data['$type']!r}, that needs a newer spark_fcm.")
    kind = Stored.tagged[data["$type"]]
    for name in parts.keys() - {f.name for f in fields(kind)}:
        raise ModelError(f"The model has a field, {name!r}, that needs a newer spark_fcm.")
    return kind(**parts)
