"""From any exception, Java's included, to an exit code and one message."""

import re
from enum import IntEnum

from spark_fcm.core.errors import DataError, ModelError, SettingsError
from spark_fcm.spark.causes import is_sparks, root_cause


class Exit(IntEnum):
    OK = 0
    FAILURE = 1
    USAGE = 2
    DATA = 3
    DRIFT = 4


class DriftError(Exception):
    """The data has moved further from the model than the user allows."""


_OURS = {
    SettingsError: Exit.USAGE,
    DataError: Exit.DATA,
    ModelError: Exit.DATA,
    DriftError: Exit.DRIFT,
}
# The beginnings of Spark's error conditions that are the user's to mend.
_SPARKS = {
    Exit.USAGE: "DATA_SOURCE_NOT_FOUND|PARSE_|UNRESOLVED_|SCHEMA_NOT_FOUND|CODEC_|INVALID_CONF"
    "|UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE|INVALID_PARTITION_COLUMN",
    Exit.DATA: "PATH_NOT_FOUND|TABLE_OR_VIEW_NOT_FOUND|UNABLE_TO_INFER_SCHEMA|CAST_|MALFORMED_"
    "|FAILED_READ_FILE|CANNOT_READ_FILE|CANNOT_PARSE",
}


def explain(error: Exception) -> tuple[Exit, str]:
    for kind, code in _OURS.items():
        if isinstance(error, kind):
            return code, str(error)
    if isinstance(error, ModuleNotFoundError) and error.name == "pyspark":
        return Exit.FAILURE, "The job needs pyspark: install spark-fcm with the extra 'spark'."

    text = str(error)
    for kind, code in _OURS.items():  # raised in a worker, so it arrives as text
        if raised := re.search(rf"^[\w.]*\b{kind.__name__}: (.+)", text, re.MULTILINE):
            return code, raised[1]
    for code, conditions in _SPARKS.items():
        if found := re.search(rf"\[(?:{conditions})[\w.]*\] (.+)", text):
            return code, _sentence(found[1])
    if "OutOfMemoryError" in text:
        return Exit.FAILURE, "Spark ran out of memory. Raise spark.driver.memory or the executors'."
    if scheme := re.search(r'No FileSystem for scheme:? "?([\w+.-]+)', text):
        return Exit.USAGE, (
            f"Spark has no file system for {scheme[1]}:// URIs. Check the spelling, or add its "
            "connector with --conf spark.jars.packages=GROUP:NAME:VERSION."
        )
    in_worker = re.findall(r"^[\w.]+Error: .+", text, re.MULTILINE)
    cause = in_worker[-1] if in_worker else root_cause(error)
    if not (is_sparks(error) or isinstance(error, OSError | RuntimeError | ImportError)):
        cause = f"{type(error).__name__}: {cause}"  # a KeyError's text is only the key
    return Exit.FAILURE, _sentence(cause)


def _sentence(line: str) -> str:
    return re.sub(r"\s*SQLSTATE: .*", "", line).rstrip(" .;") + "."
