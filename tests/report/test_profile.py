"""Profiles and names, against pandas."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from report_cases import fit, groups, with_categories
from variant_cases import blobs, every_variant

from spark_fcm import DataError, SettingsError
from spark_fcm.core.naming import automatic_names, renamed
from spark_fcm.core.rows import Rows
from spark_fcm.core.sums import total
from spark_fcm.report.profile import Profile
from spark_fcm.report.tally import Block, tally
from spark_fcm.sklearn import FCM


@pytest.fixture(scope="module")
def frame():
    frame = groups(4, 3, each=150, spread=1.5) + np.array([0, 0, 1e9])
    return frame.mask(np.random.default_rng(1).random(frame.shape) < [0.1, 0, 0]).assign(flat=0.1)


@pytest.fixture(scope="module")
def model(frame):
    return fit(frame, 4, m=2)


def in_streams(model, rows, streams, size, training=False):
    parts = (rows[own] for own in np.array_split(np.arange(len(rows)), streams))
    blocks = ([Block(block) for block in part.blocks(size)] for part in parts)
    sums = (tally(model.fitted_, stream, own, training) for stream, own in enumerate(blocks))
    return Profile(model.fitted_, total(sums))


@pytest.mark.parametrize("streams, size", [(1, 1000), (7, 13)])
def test_figures_equal_pandas_on_any_split(model, frame, streams, size):
    profile = in_streams(model, Rows(frame.to_numpy()), streams, size)
    members = frame.groupby(model.labels_)
    assert profile.sizes.tolist() == members.size().tolist()
    np.testing.assert_allclose(profile.means, members.mean(), rtol=1e-12)
    np.testing.assert_array_equal(profile.medians, members.median())
    np.testing.assert_array_equal(profile.overall_medians, frame.median())
    assert not profile.median_errors.any()
    varying = frame.drop(columns="flat")
    for j, found in enumerate(profile.contrasts):
        gap = varying[model.labels_ == j].mean() - varying[model.labels_ != j].mean()
        np.testing.assert_allclose(found, [*gap / varying.std(ddof=0), 0], atol=1e-5)
    table = profile.to_pandas().pivot(index="cluster", columns="column", values="median")
    np.testing.assert_array_equal(table[frame.columns], members.median())


def test_overlap_counts_the_rows_whose_runner_up_has_half_as_much(model, frame):
    profile, u = model.profile(frame), model.predict_proba(frame)
    (second, first), (less, most) = u.argsort(axis=1).T[-2:], np.sort(u, axis=1).T[-2:]
    torn = pd.DataFrame(np.sort([first, second], axis=0).T)[less >= most / 2]
    assert 0.1 < profile.unclear_share == pytest.approx(len(torn) / len(frame))
    pairs = profile.overlap.to_pandas().set_index(["cluster", "other_cluster"])["share"]
    assert pairs.to_dict() == pytest.approx((torn.value_counts() / len(frame)).to_dict())
    assert pairs.is_monotonic_decreasing
    spread = np.histogram(most, 20, (0, 1))[0] / len(frame)
    np.testing.assert_allclose(profile.tops.sum(axis=0), spread)


def test_weights_equal_repeated_rows(model, frame):
    weights = np.random.default_rng(2).integers(4, size=len(frame))
    weighted = model.profile(frame, weights)
    repeated = model.profile(frame.loc[frame.index.repeat(weights)])
    for name in ("medians", "overall_medians", "means", "shares", "torn", "contrasts"):
        np.testing.assert_allclose(getattr(weighted, name), getattr(repeated, name), atol=1e-5)
    with pytest.raises(DataError, match="negative weight"):
        model.profile(frame, weights - 1)


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_sampled_medians_keep_their_stated_error(weighted, training):
    rng = np.random.default_rng(3)
    # Sorted, so that the streams differ, with a cluster that a plain sample would miss.
    x = np.sort(np.r_[rng.lognormal(size=150_000), 1e4 + rng.random(7)])[:, None]
    w = rng.lognormal(size=len(x)) * (1 + x[:, 0]) if weighted else np.ones(len(x))
    model = FCM(2, 1.5, sample_size=500).fit(x, sample_weight=w)
    profile = in_streams(model, Rows(x, w if weighted else None), 5, 4000, training)
    assert 9_500 < len(profile.sample) <= 10_007
    np.testing.assert_allclose(profile.median_errors, [[0.02], [0]], rtol=0.03)
    assert w[x[:, 0] <= profile.medians[0, 0]].sum() / w[:-7].sum() == pytest.approx(0.5, abs=0.02)
    assert profile.means[0, 0] == pytest.approx(np.average(x[:-7, 0], weights=w[:-7]), rel=1e-10)
    assert weighted or profile.medians[1, 0] == np.median(x[-7:])


def test_a_column_of_endless_values_is_dropped_with_a_note(model, frame):
    rows, sums = Rows(frame.to_numpy()), []
    for stream in range(2):
        keys = pa.array([f"{stream}-{i}" for i in range(len(rows))])
        sums.append(tally(model.fitted_, stream, [Block(rows, categories=[keys])]))
    profile = Profile(model.fitted_, total(sums), texts=["key"])
    assert profile.categories.to_pandas().empty
    assert "'key' is not described: it has over 1,000 values." in repr(profile)


def test_a_cluster_without_rows_has_no_figures(model, frame):
    some = frame[model.labels_ != 2]
    profile = with_categories(model, some, shop=["a"] * len(some))
    assert profile.sizes[2] == 0 and np.isnan(profile.medians[2]).all()
    assert np.isnan(profile.means).any(axis=1).tolist() == [False, False, True, False]
    assert "0 rows" in profile.report()


@every_variant
def test_every_variant_has_names_and_a_report(case):
    x, _ = blobs(150)
    model = case.in_memory().fit(x)
    profile = model.profile(x)
    np.testing.assert_array_equal(profile.medians, pd.DataFrame(x).groupby(model.labels_).median())
    page = profile.report()
    assert len(set(profile.names)) == model.fitted_.k and all(n in page for n in profile.names)
    assert "nan" not in page.replace("dominant", "")


def test_names_say_what_sets_a_cluster_apart():
    rng = np.random.default_rng(0)
    spend = np.repeat([[9, 1, 5], [1, 5, 5], [1, 9, 5]], 50, axis=0) + rng.normal(size=(150, 3)) / 4
    frame = pd.DataFrame(spend * [1, 1000, 1], columns=["Grocery", "Fresh", "Milk"])
    model = fit(frame, 3)
    names = [model.fitted_.names[j] for j in model.labels_[::50]]
    assert names == ["high Grocery, low Fresh", "low Grocery", "high Fresh, low Grocery"]


def test_namesakes_are_told_apart():
    contrast = np.array([[3, 2.5, 2], [3, 2.5, 0], [0, 0, 1], [0, 0, 2], [0.1, 0, np.nan]])
    assert automatic_names(contrast, "abc") == [
        "high a, high b, high c",
        "high a, high b",
        "high c (2)",
        "high c (3)",
        "near average",
    ]


def test_renaming():
    assert renamed(["a", "b", "c"], {0: "x", "c": "y"}) == ["x", "b", "y"]
    assert renamed(["1", "0"], ["p", "q"]) == ["p", "q"]
    for wrong, cause in [
        (["x"], "Expected 2 cluster names"),
        ("xy", "Expected 2 cluster names"),
        ({2: "x"}, "no cluster 2 .* numbered 0 to 1"),
        ({0: "b"}, "both be named 'b'"),
        ({0: " "}, "must be text"),
    ]:
        with pytest.raises(SettingsError, match=cause):
            renamed(["a", "b"], wrong)


def test_results_display_as_tables_of_text():
    frame = groups(3, 30, names=["<b>", "size", *map(str, range(28))])
    selection = fit(frame, 2).select_k(frame, [2, 3, 4])
    model = selection.best_model
    assert selection.to_pandas().set_index("k")["recommended"].idxmax() == selection.best_k
    assert f"<caption>k={selection.best_k} is recommended</caption>" in selection._repr_html_()
    centers = model.fitted_.to_table()
    assert list(centers.to_pandas().columns[2:5]) == ["size", "<b>", "size (feature)"]
    assert f"all {selection.best_k} rows of 33 columns" in centers._repr_html_()
    for shown in (centers, model.profile(frame).renamed({0: "<b>"})):
        assert "&lt;b&gt;" in shown._repr_html_() and "<b>" not in shown._repr_html_()
