"""What went wrong in Spark, without Java's stack."""

import re

_CAUSE = re.compile(r"^(?:Caused by)?: (?:[\w$]+\.)+[\w$]+: (.+)$", re.MULTILINE)


def is_sparks(error: Exception) -> bool:
    return type(error).__module__.startswith(("pyspark", "py4j"))


def root_cause(error: Exception) -> str:
    text = str(error).strip()
    causes = _CAUSE.findall(text)
    line = causes[-1] if causes else text.partition("\n")[0]
    return re.sub(r"\s*SQLSTATE: \w+.*", "", line)
