"""Fuzzy C-Means on Apache Spark."""

from importlib import import_module
from typing import Any

__version__ = "0.1.2"

# Every Spark worker imports this file, and pyspark is optional, so the names load on first use.
_HOMES = {
    **{
        f"{kind}FuzzyCMeans{role}": "ml.family"
        for kind in ("", "Kernel", "MultiView", "Possibilistic", "Deep")
        for role in ("", "Model")
    },
    "FuzzyClusteringEvaluator": "ml.evaluator",
    "select_k": "ml.estimator",
    "load_predictor": "predictor",
    "DataError": "core.errors",
    "ModelError": "core.errors",
    "SettingsError": "core.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if error.name != "pyspark":
            raise
        raise ModuleNotFoundError(
            f"{name} needs pyspark: install spark-fcm with the extra 'spark'", name="pyspark"
        ) from None


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
