"""MLflow models that serve the memberships as well as the label, with neither Spark nor Java."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.models import infer_signature
from mlflow.models.model import ModelInfo

from spark_fcm.core.model import Model
from spark_fcm.core.storage import LocalFiles
from spark_fcm.predictor import Predictor, load_predictor
from spark_fcm.spark.shipping import package_zip

if TYPE_CHECKING:
    from spark_fcm.ml.model import BaseModel


def log_model(model: "BaseModel", name: str = "model", **options: Any) -> ModelInfo:
    """Log a fitted model to the active run. `options` go to `mlflow.pyfunc.log_model`.

    An `input_example` gives the model the signature that Unity Catalog asks for.
    """
    named = {"artifact_path" if mlflow.__version__.startswith("2.") else "name": name}
    with _packaged(model, options) as arguments:
        return mlflow.pyfunc.log_model(**named, **arguments)


def save_model(model: "BaseModel", path: str | Path, **options: Any) -> None:
    """Write a fitted model as a local folder in MLflow's format."""
    with _packaged(model, options) as arguments:
        mlflow.pyfunc.save_model(str(path), **arguments)


@contextmanager
def _packaged(model: "BaseModel", options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments of a pyfunc model that carries this package, so that its host needs none."""
    if not hasattr(model, "fitted_") or not hasattr(model, "write"):
        raise TypeError(
            f"Expected a fitted spark_fcm model, but got a {type(model).__name__}. "
            "Of a PipelineModel, pass the stage."
        )
    with tempfile.TemporaryDirectory() as folder:
        model.write().save_through(LocalFiles(), f"{folder}/model")
        zipfile.ZipFile(io.BytesIO(package_zip())).extractall(folder)
        arguments: dict[str, Any] = {
            "loader_module": __name__,
            "data_path": f"{folder}/model",
            "pip_requirements": [
                f"numpy=={np.__version__}",
                f"pandas=={pd.__version__}",
                *options.pop("extra_pip_requirements", []),
            ],
            "metadata": {"spark_fcm_model_id": model.id, **options.pop("metadata", {})},
            "code_paths": [f"{folder}/spark_fcm", *options.pop("code_paths", [])],
        }
        if (example := options.get("input_example")) is not None:
            served = _Served(model.content()).predict(example)
            arguments["signature"] = infer_signature(example, served)
        yield arguments | options


class _Served:
    def __init__(self, fitted: Model) -> None:
        self._predictor = Predictor(fitted)

    def predict(self, data: Any, params: None = None) -> pd.DataFrame:
        """A row that can't be scored gets −1 and no memberships."""
        values, valid = self._predictor.fitted_.score(self._predictor.matrix(data))
        lists = values["membership"].tolist()
        memberships = [u if ok else None for u, ok in zip(lists, valid, strict=True)]
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame({"prediction": values["prediction"], "membership": memberships}, index)

    def get_raw_model(self) -> Predictor:
        return self._predictor


def _load_pyfunc(path: str) -> _Served:
    """MLflow's entry point. This module's name is therefore part of every logged model."""
    return _Served(load_predictor(path).fitted_)
