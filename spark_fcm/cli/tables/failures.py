"""Spark's failures to read, as one line without Java's stack and without secrets."""

from collections.abc import Iterator
from contextlib import contextmanager

from spark_fcm.core.errors import DataError, SettingsError
from spark_fcm.core.secrets import MASK, is_secret, redact
from spark_fcm.spark.causes import is_sparks, root_cause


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
        if not is_sparks(error):
            raise
        cause = root_cause(error)
        for key, value in (options or {}).items():
            if value and is_secret(key):
                cause = cause.replace(value, MASK)
        raise kind(f"{redact(doing)}: {redact(cause):.500}") from None
