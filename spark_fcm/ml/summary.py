"""A fit's summary under the names that pyspark.ml uses."""

from dataclasses import fields
from typing import Any

from spark_fcm.core.display import Table, Tabular
from spark_fcm.core.settings import camel_case
from spark_fcm.core.summary import Summary

_NAMES = {camel_case(field.name): field.name for field in fields(Summary)}


class FuzzyCMeansSummary(Tabular):
    """Each field of the summary in camelCase: `numRows`, `trainingCost`, `clusterSizes`, ..."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    def __getattr__(self, name: str) -> Any:
        if name == "_summary":  # while being copied or unpickled
            raise AttributeError(name)
        learnt = {camel_case(key): value for key, value in self._summary.details.items()}
        return learnt[name] if name in learnt else getattr(self._summary, _NAMES.get(name, name))

    def __dir__(self) -> list[str]:
        return [*_NAMES, *map(camel_case, self._summary.details), "to_dict", "toPandas"]

    def to_table(self) -> Table:
        return self._summary.to_table()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FuzzyCMeansSummary) and self._summary == other._summary

    def __repr__(self) -> str:
        shown = ("k", "m", "numRows", "numIter", "converged", "trainingCost", "clusterSizes")
        facts = ", ".join(f"{name}={getattr(self, name)!r}" for name in (*shown, "warnings"))
        return f"FuzzyCMeansSummary({facts})"
