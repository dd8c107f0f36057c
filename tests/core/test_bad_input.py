import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import IRIS, IRIS_CENTERS

from spark_fcm import DataError, SettingsError
from spark_fcm.core.settings import Settings
from spark_fcm.sklearn import FCM


def iris_with(value, row=7, column=2):
    table = pd.DataFrame(IRIS.copy(), columns=list("abcd"))
    table.iloc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("x", "settings", "message"),
    [
        (iris_with(np.inf), {}, "Column 'c' holds an infinite value"),
        (iris_with(1e200), {}, "Column 'c' holds a value too large"),
        (iris_with(np.nan), {"handle_invalid": "error"}, "Column 'c' has a null or NaN"),
        (iris_with(np.nan, slice(None)), {}, "No row has a value in 'c'"),
        (IRIS[:2], {}, "k is 3, but the input has only 2 usable rows"),
        (IRIS[[0, 1, 0, 1]], {}, "only 2 distinct rows"),
        (np.full((5, 2), np.nan), {}, "no usable rows: 5 have no value"),
        (np.eye(10, 50_000), {}, "50,000 features, and the limit is 4,096"),
    ],
)
def test_bad_data_is_refused_by_name(x, settings, message):
    with pytest.raises(DataError, match=message):
        FCM(3, **settings).fit(x)


def test_a_negative_weight_is_refused():
    with pytest.raises(DataError, match="negative weight, -2"):
        FCM(3).fit(IRIS, sample_weight=[-2] + [1] * 149)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"m": 1}, "m must be a number above 1"),
        ({"k": 1001}, "k must be .* 1,?000"),
        ({"k": 2.5}, "k must be"),
        ({"tol": float("nan")}, "tol must be"),
        ({"init_mode": "kmeans"}, "initMode must be .*'density'"),
        ({"max_itr": 3}, "Did you mean 'max_iter'"),
    ],
)
def test_bad_settings_are_refused_by_name(values, message):
    with pytest.raises(SettingsError, match=message):
        Settings.of(values)


def test_centres_of_the_wrong_shape_are_refused():
    with pytest.raises(SettingsError, match="2 centres of 4 values, but k is 3"):
        FCM(3, initial_centers=IRIS[:2]).fit(IRIS)


@pytest.mark.parametrize(
    ("handle_invalid", "rows", "counts"),
    [
        ("keep", 149, {"incomplete": 1, "skipped": 0, "empty": 1, "zero_weight": 0}),
        ("skip", 148, {"incomplete": 0, "skipped": 1, "empty": 1, "zero_weight": 0}),
    ],
)
def test_every_row_that_is_left_out_is_counted(handle_invalid, rows, counts):
    x = iris_with(np.nan)
    x.iloc[9] = np.nan
    fitted = FCM(3, handle_invalid=handle_invalid).fit(x)
    assert (fitted.summary_.num_rows, fitted.summary_.row_counts) == (rows, counts)
    assert (fitted.labels_ == -1).sum() == 150 - rows
    assert np.isnan(fitted.predict_proba(x)[9]).all()


@pytest.mark.parametrize("standardize", [False, "auto"])
def test_a_constant_column_changes_nothing(standardize):
    centers = FCM(3, standardize=standardize).fit(np.c_[IRIS, [0.1] * 150]).cluster_centers_
    assert_allclose(centers, np.c_[IRIS_CENTERS, [0.1] * 3], atol=1e-4)


def test_a_single_boolean_feature():
    fitted = FCM(2, standardize=True).fit(np.array([[True], [False], [True], [True]]))
    assert_allclose(fitted.cluster_centers_, [[0], [1]], atol=1e-12)
