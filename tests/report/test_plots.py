"""The plots show the profile's figures, in one colour for each cluster, and stay legible."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from report_cases import AWKWARD, fit, groups

from spark_fcm import SettingsError, plot

OF_PROFILES = [plot.cluster_map, plot.heat_map, plot.sizes, plot.memberships, plot.overlap]


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure((9, 6), layout="constrained")).figure.add_subplot()


@pytest.fixture(scope="module")
def frame():
    return groups(3, 2, names=["spend", "visits"], spread=2)


@pytest.fixture(scope="module")
def model(frame):
    return fit(frame, 3, m=2)


@pytest.fixture(scope="module")
def profile(model, frame):
    return model.profile(frame)


def test_the_map_pales_with_the_margin(profile, model, frame, ax):
    assert plot.cluster_map(profile, ax) is ax
    points, fills = ax.collections[0].get_offsets().data, ax.collections[0].get_facecolors()
    np.testing.assert_array_equal(np.sort(points, axis=0), np.sort(frame, axis=0))
    u = model.predict_proba(pd.DataFrame(points, columns=frame.columns))
    own = np.sort(u[u.argmax(axis=1) == 0], axis=1)
    whiteness = fills[u.argmax(axis=1) == 0, :3].sum(axis=1)
    assert (whiteness.argsort() == (own[:, -2] / own[:, -1]).argsort()).all()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("spend", "visits")


def test_the_map_of_many_rows_is_bounded_and_parts_the_clusters(ax):
    frame = groups(3, 20, each=5000)
    plot.cluster_map(fit(frame[::50], 3).profile(frame), ax, points=600)
    points = ax.collections[0].get_offsets().data
    assert len(points) == 600
    assert np.mean(fit(points, 3).predict_proba(points).max(axis=1) > 0.95) > 0.99


def test_sizes(profile, model, ax):
    bars = plot.sizes(profile, ax).containers
    assert [bar.get_width() for bar in bars[0]] == pytest.approx(np.bincount(model.labels_) / 120)
    assert [to_hex(bar.get_facecolor()) for bar in bars[1]] == list(map(plot.color, range(3)))


def test_heat_map(profile, model, frame, ax):
    medians = frame.groupby(model.labels_).median().to_numpy().ravel()
    written = [float(text.get_text()) for text in plot.heat_map(profile, ax).texts]
    assert written == pytest.approx(medians, rel=0.005)


def test_memberships(profile, model, frame, ax):
    spread = np.histogram(model.predict_proba(frame).max(axis=1), 20, (0, 1))[0] / 120
    steps = plot.memberships(profile, ax).patches
    np.testing.assert_allclose(steps[-1].get_data().values, spread)
    assert [to_hex(step.get_facecolor()) for step in steps] == list(map(plot.color, range(3)))


def test_overlap(profile, ax):
    shares = plot.overlap(profile, ax).images[0].get_array()
    assert shares.any()
    np.testing.assert_allclose(shares.sum(axis=1), profile.unclear_shares)


def test_convergence(model, ax):
    assert (
        list(plot.convergence(model, ax).lines[0].get_ydata()) == model.summary_.objective_history
    )


def test_elbow(model, frame, ax):
    selection = model.select_k(frame, range(2, 6))
    table = selection.to_pandas()
    assert list(plot.elbow(selection, ax, ["xie_beni"]).lines[0].get_ydata()) == list(
        table.objective
    )
    assert ax.figure.axes[1].lines[0].get_ydata()[table.xie_beni.argmin()] == 1
    with pytest.raises(SettingsError, match="no index 'dunn'"):
        plot.elbow(selection, ax, ["dunn"])
    with pytest.raises(TypeError, match=r"model\.profile"):
        plot.sizes(model, ax)


def test_fifty_clusters_have_fifty_colours():
    assert len(set(map(plot.color, range(50)))) == 50


@pytest.mark.filterwarnings("ignore:Glyph")  # a machine may lack a font for one of the scripts
@pytest.mark.parametrize("draw", [plot.cluster_map, plot.heat_map])
def test_names_stay_text(draw, ax):
    frame = groups(3, 5, names=AWKWARD)
    profile = fit(frame, 3).profile(frame).renamed([r"$\nosuch$", "_hidden", "年收入"])
    draw(profile, ax).figure.draw_without_rendering()
    texts = ax.get_legend().get_texts() if ax.get_legend() else ax.get_yticklabels()
    assert [text.get_text() for text in texts] == [r"0: $\nosuch$", "1: _hidden", "2: 年收入"]


@pytest.mark.parametrize("k, p", [(2, 1), pytest.param(50, 800, marks=pytest.mark.slow)])
def test_labels_fit_and_do_not_collide(k, p):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    frame = groups(k, p, each=12)
    profile = fit(frame, k).profile(frame)
    for draw in OF_PROFILES:
        ax = draw(profile)
        ax.figure.draw_without_rendering()
        assert ax.figure.bbox.padded(1).count_contains(ax.get_tightbbox().corners()) == 4
        rows = sorted((t.get_window_extent() for t in ax.get_yticklabels()), key=lambda b: b.y0)
        assert all(lower.y1 <= upper.y0 + 1 for lower, upper in pairwise(rows))
        assert all(text.get_size() >= 5.5 for text in [*ax.get_yticklabels(), *ax.texts])
        pyplot.close(ax.figure)
