"""Fitted profiles without Spark."""

import html
import re

import numpy as np
import pandas as pd
import pyarrow as pa

from spark_fcm.core.rows import Rows
from spark_fcm.report.profile import Profile
from spark_fcm.report.tally import Block, tally
from spark_fcm.sklearn import FCM

AWKWARD = ["<img src=x onerror=alert(1)>", '$x^$ & "50%"', "_年收入", "שכר (₪)", "w" * 70]


def groups(k, p, each=40, names=None, spread=4.0):
    """A frame of k round groups."""
    rng = np.random.default_rng(0)
    x = np.repeat(spread * rng.normal(size=(k, p)), each, axis=0) + rng.normal(size=(k * each, p))
    return pd.DataFrame(x, columns=names or [f"x{i}" for i in range(p)])


def text_of(page):
    return html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", page, flags=re.DOTALL))


def fit(frame, k, **settings):
    return FCM(k, **{"m": 1.5, "num_restarts": 1, **settings}).fit(frame)


def with_categories(model, frame, **categories):
    cells = [pa.array(values, pa.string()) for values in categories.values()]
    block = Block(Rows(frame.to_numpy()), categories=cells)
    return Profile(model.fitted_, tally(model.fitted_, 0, [block]), texts=list(categories))
