"""What the report says, what it keeps to itself, and how it looks in a browser."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from report_cases import AWKWARD, fit, groups, text_of, with_categories

from spark_fcm.spark.shipping import package_zip


def test_it_opens_with_the_findings_and_the_warnings():
    frame = groups(3, 2, names=["spend", "visits"], spread=9)
    frame.loc[0] = 1e4
    model = fit(frame, 4)
    text = text_of(model.profile(frame).report())
    opening = text[: text.index("Largest first")]
    assert "120 rows fall into 4 segments by 2 columns" in opening
    assert "read the warning" in opening and "well apart" not in opening
    assert model.summary_.warnings and all(each in opening for each in model.summary_.warnings)
    assert all(f"{value:.3g}" in text for value in frame[40:80].median())


def test_it_lists_the_settings_but_not_centres_that_may_be_rows():
    frame = groups(2, 2).round(4)
    model = fit(frame, 2, random_state=7, initial_centers=frame[::40].to_numpy())
    text = text_of(model.profile(frame).report())
    assert "k=2,\nm=1.5,\ninitialCenters=…,\nnumRestarts=1,\nseed=7," in text
    assert str(frame.x0[0]) not in text


def test_no_figure_rests_on_a_few_rows():
    frame = groups(2, 3, each=100).round(1)
    frame.loc[:2] = [[777, 888, 555]] * 3
    frame["rare"] = np.where(frame.index.isin([50, 51, 52]), 666, np.nan)
    model = fit(frame.fillna(0).assign(rare=0), 3, handle_invalid="keep")
    town = ["Eyrie"] * 3 + ["Lonely"] * 9 + ["Lisbon"] * 188
    emails = [f"user{i}@example.com" for i in range(200)]
    profile = with_categories(model, frame, town=town, email=emails)
    assert {777, 666} <= set(profile.medians.ravel())
    text = text_of(profile.report()).replace(model.fitted_.id, "")
    assert "3 rows, 2% of all. That is too few" in text and "Lisbon" in text
    assert not re.findall(r"(?<![\d.,])(?:777|888|555|666)|Eyrie|Lonely|example", text)
    # Nor do the three show in a mean of all rows, from which they could be worked out.
    assert any(f"all: {mean:.3g}" in text for mean in frame[3:].mean())
    assert not any(f"all: {mean:.3g}" in text for mean in frame.mean())


def test_no_dot_of_the_map_is_a_row():
    rng = np.random.default_rng(0)
    lonely = pd.DataFrame(np.mgrid[:5, :6].reshape(2, -1).T * 1.0, columns=["x", "y"])
    crowd = pd.DataFrame(rng.normal(size=(30, 2)) / 1e3 + [9.3, 2.2], columns=["x", "y"])
    frame = pd.concat([lonely, crowd])
    page = fit(frame, 2).profile(frame).report()
    assert len(re.findall(r'<circle [^>]*fill="[^"]*">', page)) == 1


def test_a_handful_of_rows_makes_a_report_without_figures():
    frame = pd.DataFrame({"a": [111, 112, 991, 992], "b": [5, 6, 7, 8], "c": [1, 2, 1, 2]})
    text = text_of(with_categories(fit(frame, 2), frame, who=list("wxyz")).report())
    assert "No segment has enough rows." in text and not re.findall(r"\b(11|99)\d\b", text)


def test_it_is_written_from_a_zip_with_neither_matplotlib_nor_spark(tmp_path):
    (tmp_path / "package.zip").write_bytes(package_zip())
    code = """
import sys
sys.path.insert(0, "package.zip")
sys.modules.update(matplotlib=None, pyspark=None, pandas=None)
import numpy as np
from spark_fcm.core import dataset, fit, rows, settings, survey, variant
from spark_fcm.report import profile
x, given = rows.Rows(np.arange(90.0).reshape(30, 3)), settings.Settings()
data = dataset.MemoryDataset(x, list("abc"), survey.Plan.of(given))
page = profile.Profile.of(fit.fit(data, given, variant.Variant()), x).report()
print(profile.__file__, page.count("<svg"), "@media" in page)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert re.fullmatch(r"\S*package\.zip\S+ [23] True\n", done.stdout), done.stderr


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_in_a_browser(tmp_path):
    pytest.importorskip("playwright")
    from browsing import DESKTOP, PHONE, browser, visit

    frame = groups(13, 5, names=AWKWARD) * [1e9, 1e-7, 1, 1e4, 1e14]
    selection = fit(frame, 2, standardize=True).select_k(frame, [12, 13, 14])
    profile = with_categories(selection.best_model, frame, shop=np.repeat(AWKWARD, 104))
    name = "</style><script>alert(1)</script>"
    path = tmp_path / "report.html"
    path.write_text(profile.renamed({0: name}).report(selection), "utf-8")
    with browser() as chromium:
        for width in (DESKTOP, PHONE):
            page, faults = visit(chromium, path, width)
            assert faults == []
            assert page.locator("script, img").count() == 0
            shown = page.inner_text("body")
            assert all(text in shown for text in [name, *AWKWARD])
