"""The job's report and names."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from job_files import memberships, summary
from report_cases import text_of


def report(folder="out"):
    return Path(folder, "report.html").read_text("utf-8")


@pytest.fixture
def people(command):
    rng = np.random.default_rng(0)
    group = np.arange(300) % 2
    table = pd.DataFrame(
        {
            "customer_id": np.arange(700_000, 700_300),
            "who": [f"Someone {i % 20}" for i in range(300)],
            "spend": (500 * group + rng.lognormal(4, size=300)).round(2),
            "visits": (9 * group + rng.normal(20, size=300)).round(2),
            "age": (30 + 20 * group + rng.normal(size=300)).round(1),
            "region": 1 + group,
        }
    )
    table.to_csv("people.csv", index=False)
    return table


def test_every_fit_has_a_report(job, fitted):
    text = text_of(report())
    assert "150 rows fall into 3 segments by 4 columns" in text
    assert all(name in text for name in fitted["names"])
    assert "Left out (text): species" in text and "setosa" not in text


def test_other_columns_names_and_the_command_that_repeats_it(job, people):
    flags = "--k 2 --features spend,visits --profile-cols age,region --name-col segment"
    more = ["--cluster-names", "1=Big <spenders>", "--membership-shape", "long"]
    job(f"fit @people.csv --output @out {flags}", *more).succeeds()
    page, rows = report(), memberships()
    text = text_of(page)
    assert set(rows[rows.cluster == 1].segment) == {"Big <spenders>"} == {summary()["names"][1]}
    assert "Big <spenders>" in text and "region is 2 for" in text
    big = people.customer_id.astype(str).isin(rows[rows.prediction == 1].customer_id.astype(str))
    assert f"age{people.age[big].median():.3g}" in text
    assert "Someone" not in page and not re.search(r"700,?\d{3}", text)

    line = html.unescape(re.search("<pre>(.*)</pre>", page, re.DOTALL)[1]).replace("\\\n", "")
    Path("out").rename("first")
    job("", *shlex.split(line)[1:]).succeeds()
    assert report() == page

    job("predict @out/model @people.csv --output @next --cluster-names 0=Small").succeeds()
    assert set(memberships("next").segment) == {"Small", "Big <spenders>"}


def test_the_fits_cache_gives_the_members_figures(job, people):
    where = "customer_id != 700123"
    job("fit @people.csv --output @out --k 2 --sample-size 50 --where", where).succeeds()
    page, rows = report(), memberships()
    medians = rows.astype({"visits": float}).groupby("prediction").visits.median()
    cells = re.search(r"<bdi>visits</bdi></th>(.*?)</tr>", page.partition("Side by side")[2])[1]
    assert re.findall(r">([\d.]+)<", cells)[1:] == [f"{median:.3g}" for median in medians]
    assert "700123" not in page and "Someone" not in page


def test_identifiers_are_refused_before_the_fit(job, people):
    run = job("fit @people.csv --output @out --profile-cols customer_id")
    assert "Fitting" not in run.fails(2, "'customer_id'", "no identifiers").err


def test_without_a_report_no_stale_one_stays(job, fitted):
    job("fit @iris.csv --k 2 --output @out --overwrite --no-report").succeeds()
    assert summary()["k"] == 2 and not Path("out/report.html").exists()
