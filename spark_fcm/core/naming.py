"""What sets each cluster apart from the other rows, and the names that follow from it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from spark_fcm.core.errors import SettingsError, listing
from spark_fcm.core.moments import Moments
from spark_fcm.core.rows import Array, Rows

NOTABLE = 0.3  # a smaller contrast sets no cluster apart
_LONGEST = 32  # characters of a feature in a name


def cluster_moments(rows: Rows, labels: Array, k: int) -> Moments:
    """Each cluster's moments over its members' observed cells: (k, p)."""
    member = np.zeros((k, len(rows)))
    member[labels, np.arange(len(rows))] = rows.weights
    # Shifting by one of the values avoids cancellation and leaves a constant column exactly 0.
    shift = rows.x[0]
    shifted = rows.x - shift
    first = member @ shifted
    weight = np.broadcast_to(member.sum(axis=1)[:, None], first.shape)
    if np.isnan(first).any():
        shift = np.nan_to_num(np.fmax.reduce(rows.x))
        shifted, weight = np.nan_to_num(rows.x - shift), member @ ~np.isnan(rows.x)
        first = member @ shifted
    offset = first / np.where(weight > 0, weight, 1)
    squares = member @ np.square(shifted, out=shifted) - first * offset
    return Moments(weight, shift + offset, np.maximum(squares, 0))


def contrasts(moments: Moments) -> Array:
    """The members' mean less the other rows' mean, in standard deviations of all rows: (k, p).

    It is 0 for a constant column, and NaN where the members have no value.
    """
    weight, total = moments.weight, moments.weight.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = moments.mean - np.take_along_axis(moments.mean, weight.argmax(axis=0)[None], 0)
        gap = means - (weight * means).sum(axis=0) / total
        spread = np.sqrt((moments.squares + weight * gap**2).sum(axis=0) / total)
        contrast = gap * total / (total - weight) / spread
    return np.where(weight > 0, np.where(np.isfinite(contrast), contrast, 0.0), np.nan)


def traits(contrast: Array, most: int, share: float = 0.0) -> list[int]:
    """The columns that set one cluster apart: the strongest, and others with this `share` of it.

    Columns often rise together, so the second is of the other sign if such a one is strong enough.
    """
    strength = np.nan_to_num(abs(contrast))
    ranked = np.argsort(-strength.round(9), kind="stable")
    ranked = ranked[strength[ranked] >= max(NOTABLE, share * strength.max())]
    found = ranked[:most].tolist()
    if len(ranked) > 2:
        opposite = ranked[contrast[ranked] * contrast[ranked[0]] < 0]
        if len(opposite) and strength[opposite[0]] >= strength[ranked[1]] / 2:
            found.insert(1, int(opposite[0]))
    return list(dict.fromkeys(found))[:most]


def describe(contrast: Array, features: Sequence[str], most: int) -> str:
    """Such as "high Grocery, low Fresh"."""
    parts = [
        f"{'high' if contrast[i] > 0 else 'low'} {shortened(features[i], _LONGEST)}"
        for i in traits(contrast, most, share=0.5)
    ]
    return ", ".join(parts) or "near average"


def shortened(text: str, most: int) -> str:
    """On one line. The end is kept, since columns often differ there alone."""
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def automatic_names(contrast: Array, features: Sequence[str]) -> list[str]:
    """Two traits each. Namesakes get a third and, if that does not part them, their number."""
    names = [describe(row, features, 2) for row in contrast]
    uses = Counter(names)
    names = [describe(contrast[j], features, 3) if uses[n] > 1 else n for j, n in enumerate(names)]
    uses = Counter(names)
    return [f"{name} ({j})" if uses[name] > 1 else name for j, name in enumerate(names)]


def renamed(names: list[str], new: Sequence[str] | Mapping[Any, str]) -> list[str]:
    """`new` has a name for every cluster, or maps some clusters' numbers or names to new names."""
    if not isinstance(new, Mapping):
        if isinstance(new, str) or len(new) != len(names):
            raise SettingsError(f"Expected {len(names)} cluster names, but got {new!r:.200}.")
        new = dict(enumerate(new))
    known = {name: j for j, name in enumerate(names)} | {str(j): j for j in range(len(names))}
    result = list(names)
    for key, name in new.items():
        if str(key) not in known:
            raise SettingsError(
                f"There is no cluster {key!r} to rename. They are numbered 0 to {len(names) - 1} "
                f"and named {listing(names)}."
            )
        if not isinstance(name, str) or not name.strip():
            raise SettingsError(f"The name of cluster {key!r} must be text, but is {name!r:.200}.")
        result[known[str(key)]] = name
    if twice := [name for name, uses in Counter(result).items() if uses > 1]:
        raise SettingsError(f"Two clusters can't both be named {twice[0]!r}.")
    return result
