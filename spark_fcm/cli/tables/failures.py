"""Spark's failures to read, as one line without Java's stack and without secrets."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from spark_fcm.core.errors import DataError, SettingsError
from spark_fcm.core.secrets import MASK, is_secret, redact

_CAUSE = re.compile(r"^(?:Caused by)?: (?:[\w$]+\.)+[\w$]+: (.+)$", re.MULTILINE)


def _cause(error: Exception) -> str:
    text = str(error).strip()
    causes = _CAUSE.findall(text)
    line = causes[-1] if causes else text.partition("\n")[0]
    return re.sub(r"\s*SQLSTATE: \w+.*", "", line)


@contextmanager
def explained(
    doing: str, options: dict[str, str] | None = None, kind: type[ValueError] = DataError
) -> Iterator[None]:
    """Raise what Spark raises as `kind`. The values of secret `options` are hidden."""
    try:
        yield
    except (DataError, SettingsError):
        raise
    except Exception as error:
        if not type(error).__module__.startswith(("pyspark", "py4j")):
            raise
        cause = _cause(error)
        for key, value in (options or {}).items():
            if value and is_secret(key):
                cause = cause.replace(value, MASK)
        raise kind(f"{redact(doing)}: {redact(cause):.500}") from None
