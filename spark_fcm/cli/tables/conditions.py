"""A user's SQL condition: which columns it names, how, and applying it."""

import re
from collections.abc import Iterable, Mapping

from pyspark.sql import DataFrame

from spark_fcm.cli.tables.failures import explained
from spark_fcm.cli.tables.sql import rewritten
from spark_fcm.core.errors import SettingsError

_STRING = r"""(`[^`]*`)|'[^']*'|"[^"]*\""""
_BEFORE_STRING = r"\s*(not\s+)?(\w*like|regexp|[<>=!]+|in\s*\()\s*''"
_WORDS = {"and", "or", "not", "in", "is", "null", "between", "like", "true", "false"}


def _without_strings(condition: str) -> str:
    return re.sub(_STRING, lambda match: match[1] or "''", condition)


def mentions(condition: str, name: str, then: str = "") -> int:
    spelled = re.escape(name.replace("`", "``"))
    pattern = rf"(?<!\w){spelled}(?!\w)`?{then}"
    return len(re.findall(pattern, _without_strings(condition), re.IGNORECASE))


def compares_with_text(condition: str, name: str) -> bool:
    """Whether the column is only ever set against quoted text, as in `zip like '01%'`."""
    return mentions(condition, name) == mentions(condition, name, _BEFORE_STRING)


def names_only(condition: str, names: Iterable[str]) -> bool:
    """Whether the condition certainly uses no other columns. Functions are no columns."""
    words = re.findall(r"`[^`]*`|\b[^\W\d]\w*\b(?!\s*\()", _without_strings(condition))
    used = {word.strip("`").lower() for word in words}
    allowed = {name.lower() for name in names}
    return bool(used & allowed) and used <= allowed | _WORDS


def filtered(frame: DataFrame, condition: str, typed: Mapping[str, str] | None = None) -> DataFrame:
    """The rows that pass. Only the condition sees each `typed` column as its `rewritten` SQL."""
    with explained(f"The filter {condition!r} cannot be used", kind=SettingsError):
        if typed:
            names = frame.columns
            aside = {name: f"(text {i})" for i, name in enumerate(typed)}
            seen = [(name, name, typed.get(name, "{0}")) for name in names]
            frame = rewritten(frame, seen + [(new, old, "{0}") for old, new in aside.items()])
            frame = frame.where(condition)
            frame = rewritten(frame, [(name, aside.get(name, name), "{0}") for name in names])
        else:
            frame = frame.where(condition)
        frame.schema  # noqa: B018  (Spark Connect analyses only on demand)
    return frame
