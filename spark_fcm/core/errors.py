"""The errors that a user can mend, by what has to be mended."""

from collections.abc import Iterable
from difflib import get_close_matches


class SettingsError(ValueError):
    """A setting is out of range, unknown, or makes no sense beside another."""


class DataError(ValueError):
    """The input cannot be clustered or scored as it is."""


class ModelError(ValueError):
    """A saved model or checkpoint is missing, damaged or not ours."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a wrong one, or nothing."""
    by_lower = {name.lower(): name for name in known}
    nearest = get_close_matches(wrong.lower(), by_lower, n=1)
    return f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""


def listing(names: Iterable[object], most: int = 20) -> str:
    """Names for a message, cut short when there are many."""
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
