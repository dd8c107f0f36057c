"""sklearn.FCM against the single-machine packages."""

from dataclasses import replace
from functools import partial

import fcmeans
import numpy as np
import skfuzzy

from benchmarks.data import Blobs
from benchmarks.harness import Bench, Timing, timed
from spark_fcm.core.rows import Array
from spark_fcm.sklearn import FCM

_STEPS = 10


def run(bench: Bench) -> None:
    main = Blobs(bench.rows(1_000_000), 16, 10)
    for table in (main, replace(main, width=3, k=5)):
        iteration(bench, table)
    for rows, must in ((main.rows, 30), (100_000, None), (1000, None)):
        table = replace(main, rows=rows)
        x = table.array()
        [ours] = bench.race(partial(FCM(table.k).fit, x))
        peer = timed(partial(scikit_fuzzy_to, x, table.k, ours.result.m_, ours.result.objective_))
        note = f"m={ours.result.m_:g}, J={ours.result.objective_:.7g}; {peer.result}"
        bench.faster(f"solution against scikit-fuzzy, {table}", ours, peer, must, note)


def iteration(bench: Bench, table: Blobs) -> None:
    """Each package's time for more iterations, less its time for few."""
    x, k = table.array(), table.k
    packages = (
        lambda n: FCM(k, 2, solver="classic", initial_centers=x[:k], tol=0, max_iter=n).fit(x),
        lambda n: skfuzzy.cmeans(x.T, k, 2, error=0, maxiter=n + 1, seed=0),
        lambda n: fcmeans.FCM(n_clusters=k, max_iter=n, error=1e-9, random_state=0).fit(x),
    )
    times = bench.race(*(partial(fit, n) for fit in packages for n in (1, 1 + _STEPS)))
    ours, *peers = (
        Timing((many.seconds - few.seconds) / _STEPS, None)
        for few, many in zip(times[::2], times[1::2], strict=True)
    )
    for name, peer, must in zip(("scikit-fuzzy", "fuzzy-c-means"), peers, (8, 4), strict=True):
        bench.faster(f"iteration against {name}, {table}", ours, peer, must)


def scikit_fuzzy_to(x: Array, k: int, m: float, goal: float) -> str:
    """Run until J is within 1e-6 of the goal, or the memberships stand still."""
    u, steps, columns = None, 0, np.ascontiguousarray(x.T)
    while True:
        _, u, before, _, costs, done, _ = skfuzzy.cmeans(columns, k, m, 0, 4, init=u, seed=0)
        steps += done
        if costs[-1] <= goal * (1 + 1e-6) or abs(u - before).max() < 1e-5 or steps >= 500:
            return f"scikit-fuzzy: {steps} iterations, J={costs[-1]:.7g}"
