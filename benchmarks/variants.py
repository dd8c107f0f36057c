"""Each variant on Spark beside plain FCM, and against its own fit in memory."""

from functools import partial
from importlib.util import find_spec
from typing import Any

from benchmarks.cluster import outcome, read, start
from benchmarks.data import Blobs
from benchmarks.harness import Bench
from spark_fcm.core.settings import ColumnSettings, Settings
from spark_fcm.ml.family import estimator_for
from spark_fcm.sklearn import FCM


def run(bench: Bench) -> None:
    start()
    table = Blobs(bench.rows(1_000_000), 16, 10, "separated")
    df, x = read(table, bench.folder), table.array()
    cases: dict[str, dict[str, Any]] = {
        "kernel": {"algorithm": "kernel"},
        "suppressed": {"suppression": 0.5},
        "multi-view": {
            "algorithm": "multiview",
            "view_cols": [table.columns[:8], table.columns[8:]],
        },
        "Gustafson-Kessel": {"distance_measure": "mahalanobis"},
        "cosine": {"distance_measure": "cosine"},
        "correlation": {"distance_measure": "correlation"},
        "noise": {"noise_distance": "auto"},
        "possibilistic": {"algorithm": "possibilistic"},
        **({"deep": {"algorithm": "deep"}} if find_spec("torch") else {}),
    }

    def on_spark(settings: dict[str, Any]) -> Any:
        columns = ColumnSettings.of({"features_cols": table.columns})
        return estimator_for(Settings.of({"k": table.k, **settings}), columns).fit(df)

    on_spark({})
    for name, settings in cases.items():
        ours, plain = bench.race(partial(on_spark, settings), partial(on_spark, {}))
        bench.within(f"{name}, {table}", ours, plain, note=outcome(ours.result))
        labels = ours.result.fitted_.score(x, ("prediction",)).values["prediction"]
        same = (FCM(table.k, **settings).fit(x).labels_ == labels).mean()
        bench.figure("  rows with the same cluster as in memory", 100 * same, "%", least=99.9)
