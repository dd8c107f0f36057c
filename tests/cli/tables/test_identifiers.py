import numpy as np
import pyarrow as pa
import pytest

from spark_fcm.cli.tables.conditions import compares_with_text, names_only
from spark_fcm.cli.tables.identifiers import why_identifier
from spark_fcm.cli.tables.notation import Notation
from spark_fcm.cli.tables.profile import profile_of

rng = np.random.default_rng(0)
COUNTS = rng.integers(0, 20, 300)
AMOUNTS = np.unique(rng.lognormal(11, 1, 300).astype(int))


def reason(name, cells):
    profile = profile_of(pa.array([str(cell) for cell in cells]), Notation())
    return why_identifier(name, profile, np.array(cells, float), first=True)


@pytest.mark.parametrize(
    ("name", "cells", "why"),
    [
        *((name, COUNTS, "name") for name in ("id", "CUST_ID", "userId", "InvoiceNo", "客户编号")),
        ("order_number", COUNTS + 5000, "name"),
        ("Unnamed: 0", COUNTS, "saved index"),
        ("__index_level_0__", COUNTS, "saved index"),
        ("n", range(1, 9), "running"),
        ("n", rng.permutation(300), "running"),
        ("area", ["01234", "90210", "90210"], "leading zeros"),
        ("ref", rng.choice(2000, 300, replace=False), "never repeat"),
        ("ref", rng.integers(10**11, 10**12, 300), "never repeat"),
        ("ref", 10_000 + np.cumsum(COUNTS * 20 + 1), "never repeat"),
    ],
)
def test_identifiers(name, cells, why):
    assert why in reason(name, list(cells))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        *((name, COUNTS) for name in ("paid", "acid", "order_num", "NO", "lines_of_code")),
        ("air_quality_index", COUNTS),
        ("pipe_id", COUNTS / 8),
        ("umsatz", AMOUNTS),
        ("umsatz", rng.permutation(AMOUNTS)),
        ("a", rng.choice(np.arange(100_000, 999_999), 300, replace=False)),
        ("lon", rng.integers(10**8, 2 * 10**8, 300)),
        ("age", range(18, 80)),
        ("a", rng.normal(size=300)),
        ("a", [1, 2, 3]),
    ],
)
def test_measurements(name, cells):
    assert reason(name, list(cells)) is None


def test_how_a_condition_uses_its_columns():
    assert names_only("day between '2027-01-01' and current_date() or `DAY` is null", ["day"])
    assert not names_only("day = 'x' and amount > 1e3", ["day"])
    assert compares_with_text("zip not like '01%' and note = 'zip > 3'", "zip")
    assert not compares_with_text("a != 'oops' and a > 10", "a")
