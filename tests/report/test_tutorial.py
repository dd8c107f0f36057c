"""What the tutorial says of its data is what a fit finds."""

from pathlib import Path

import pandas as pd
from report_cases import with_categories

from spark_fcm.sklearn import FCM

ROOT = Path(__file__).parents[2]


def test_the_tutorials_segments():
    customers = pd.read_csv(ROOT / "examples/wholesale.csv").query("customer_id % 5 != 0")
    spend = customers.iloc[:, 3:].astype(float)
    estimator = FCM(3, log_cols=list(spend), standardize=True)
    selection = estimator.select_k(spend, range(2, 7))
    assert selection.best_k == 2
    channels = pd.crosstab(selection.best_model.labels_, customers.Channel.to_numpy())
    assert set(channels.idxmax(axis=1)) == {"Horeca", "Retail"}

    profile = with_categories(estimator.fit(spend), spend, Channel=list(customers.Channel))
    medians = repr(profile).split("\n\n")[1]
    assert medians in (ROOT / "docs/tutorial.md").read_text("utf-8")
    assert round(profile.unclear_share, 2) == 0.25
    assert profile.categories.rows[0][3] == "Horeca" and profile.categories.rows[0][4] > 0.95
