"""Fuzzy C-Means as the textbooks write it, and data to try it on. It shares no code with ours."""

import numpy as np
from sklearn.datasets import load_iris

IRIS = load_iris().data
# From the vignette of the R package ppclust: k=3, m=2, unscaled.
IRIS_CENTERS = np.array(
    [
        [5.003966, 3.414089, 1.482816, 0.2535463],
        [5.888932, 2.761069, 4.363952, 1.3973150],
        [6.775011, 3.052382, 5.646782, 2.0535467],
    ]
)


def distances(x, centers):
    """Squared, over each row's observed cells: (n, k)."""
    return np.stack([np.nansum((x - center) ** 2, axis=1) for center in centers], axis=1)


def memberships(x, centers, m=2.0):
    closeness = distances(x, centers) ** (-1 / (m - 1))
    return closeness / closeness.sum(axis=1, keepdims=True)


def step(x, centers, m=2.0, w=None):
    """The next centres, and J at the given ones."""
    pull = memberships(x, centers, m) ** m * (1 if w is None else w[:, None])
    update = (pull.T @ np.nan_to_num(x)) / (pull.T @ ~np.isnan(x))
    return update, (pull * distances(x, centers)).sum()


def solve(x, centers, m=2.0, w=None, steps=300):
    for _ in range(steps):
        centers, cost = step(x, centers, m, w)
    return centers, cost


def gain(x, centers, m=2.0, w=None):
    """The share of J that one more step gains."""
    update, cost = step(x, centers, m, w)
    return 1 - step(x, update, m, w)[1] / cost


def blobs(n, p, k, spread=8.0, seed=0, shares=None):
    """Rows with unit noise around random centres, their labels, and those centres."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(k, p)) * spread
    labels = rng.choice(k, n, p=shares)
    return centers[labels] + rng.normal(size=(n, p)), labels, centers
