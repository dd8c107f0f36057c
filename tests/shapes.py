"""Data that plain Fuzzy C-Means gets wrong, and measures of a clustering against its truth."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix


def accuracy(truth, labels):
    """The share of rows that agree, under the best matching of clusters to classes."""
    table = contingency_matrix(truth, labels)
    return table[linear_sum_assignment(-table)].sum() / len(truth)


def farthest_apart(some, others):
    """The largest distance between matched centres."""
    d = np.linalg.norm(np.asarray(some)[:, None] - others, axis=2)
    return d[linear_sum_assignment(d)].max()


def shells(n, k, p, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(n) % k
    x = rng.normal(size=(n, p))
    x *= ((labels + 1) / np.linalg.norm(x, axis=1))[:, None]
    return x + rng.normal(0, 0.08, (n, p)), labels


def ellipses(n, k, p, length=20, seed=0):
    """Long parallel clusters, seven standard deviations apart, turned at random."""
    rng, labels = np.random.default_rng(seed), np.arange(n) % k
    x = rng.normal(size=(n, p))
    x[:, 0] *= length
    x[:, 1] += 7 * labels
    return x @ np.linalg.qr(rng.normal(size=(p, p)))[0], labels


def far_outliers(x, seed=0):
    """Rows that make up 5% when added, at three to ten times the data's radius."""
    rng, n = np.random.default_rng(seed), len(x) // 19
    toward = rng.normal(size=(n, x.shape[1]))
    radius = np.linalg.norm(x - x.mean(axis=0), axis=1).max() * rng.uniform(3, 10, n)
    return x.mean(axis=0) + toward * (radius / np.linalg.norm(toward, axis=1))[:, None]
