"""Scoring with a saved model, with neither Spark nor Java."""

import os
from typing import Any

import numpy as np

from spark_fcm.core.errors import DataError, listing
from spark_fcm.core.model import Model
from spark_fcm.core.rows import Array
from spark_fcm.core.storage import LocalFiles
from spark_fcm.recipe import load_model


class Predictor:
    """Scores arrays, lists of rows and pandas frames.

    A frame's columns are taken by name. A row that can't be scored gets the label −1 and NaN.
    """

    def __init__(self, fitted: Model) -> None:
        self.fitted_ = fitted
        self.k, self.features, self.centers = fitted.k, fitted.features, fitted.centers
        self.summary, self.names = fitted.summary, fitted.names

    @property
    def id(self) -> str:
        return self.fitted_.id

    def predict(self, data: Any) -> Array:
        """The cluster with the largest membership: (n,)."""
        return self._score(data, "prediction")

    def predict_proba(self, data: Any) -> Array:
        """The membership in every cluster: (n, k)."""
        return self._score(data, "membership")

    predict_membership = predictMembership = predict_proba

    def anomaly_score(self, data: Any) -> Array:
        """How unlike every cluster each row is, from 0 to 1: (n,)."""
        return self._score(data, "anomaly")

    def transform(self, frame: Any) -> Any:
        """A copy of a pandas frame, with "prediction" and "membership" as Spark would add them."""
        values, valid = self.fitted_.score(self.matrix(frame))
        memberships = [u if ok else None for u, ok in zip(values["membership"], valid, strict=True)]
        scored = frame.assign(prediction=values["prediction"], membership=memberships)
        return scored.assign(prediction=scored["prediction"].astype("Int32").where(valid))

    def matrix(self, data: Any) -> Array:
        """The model's features in `data`, as (n, p) floats."""
        if hasattr(data, "to_pandas"):  # Arrow and Polars
            data = data.to_pandas()
        if hasattr(data, "to_frame") and set(self.features).intersection(data.index):
            data = data.to_frame().T  # one row of a frame
        if hasattr(data, "iloc") and data.ndim == 2:
            return self._from_frame(data)
        try:
            x = np.asarray(data.toarray() if hasattr(data, "toarray") else data, dtype=float)
        except (TypeError, ValueError) as error:
            raise DataError(f"The rows must be numbers, equally many in each: {error}") from None
        if x.ndim > 2:
            raise DataError(f"Expected a row or a table of rows, but got the shape {x.shape}.")
        return x if x.ndim == 2 else x.reshape((-1, 1) if len(self.features) == 1 else (1, -1))

    def _score(self, data: Any, output: str) -> Array:
        return self.fitted_.score(self.matrix(data), (output,)).values[output]

    def _from_frame(self, frame: Any) -> Array:
        names = self.fitted_.columns_among(frame.columns)
        if names is not None:
            return np.hstack([self._from_column(frame, name) for name in names])
        # Only a model that knows no names for its features takes the columns by position.
        is_nameless = all(name.endswith("]") for name in self.features)
        if is_nameless and frame.shape[1] == len(self.features):
            return np.hstack([_numbers(series) for _, series in frame.items()])
        absent = [name for name in self.features if name not in frame.columns]
        raise DataError(f"The frame lacks {listing(absent)}. It has {listing(frame.columns)}.")

    def _from_column(self, frame: Any, name: str) -> Array:
        series = frame[name]
        if series.ndim > 1:
            raise DataError(f"The frame has several columns named {name!r}.")
        if name in self.features:
            return _numbers(series)
        width = sum(feature.rpartition("[")[0] == name for feature in self.features)
        x = np.full((len(series), width), np.nan)
        present = series.notna().to_numpy()
        rows = [row.toArray() if hasattr(row, "toArray") else row for row in series[present]]
        try:
            x[present] = np.array(rows, dtype=float).reshape(len(rows), width)
        except (TypeError, ValueError):
            raise DataError(f"Column {name!r} must hold {width:,} numbers in each row.") from None
        return x


def _numbers(series: Any) -> Array:
    if series.dtype.kind in "mMc":  # NumPy would cast times and complex numbers without a word
        raise DataError(f"Column {series.name!r} is {series.dtype}, but must hold numbers.")
    try:
        if series.dtype == object:
            series = series.where(series.notna())  # pandas.NA has no float
        return series.to_numpy(dtype=float, na_value=np.nan)[:, None]
    except (TypeError, ValueError) as error:
        raise DataError(f"Column {series.name!r} can't be read as numbers: {error}") from None


def load_predictor(path: str | os.PathLike[str]) -> Predictor:
    """Open a saved model of any algorithm, from a local or mounted folder."""
    return Predictor(load_model(LocalFiles(), os.fspath(path))[1])
