"""Whether the sample really has the clusters that a fit drew into it."""

import numpy as np

from spark_fcm.core.points import Points, center_gaps, winners
from spark_fcm.core.relocation import lloyd
from spark_fcm.core.rows import Array
from spark_fcm.core.seeding import fcm_plus_plus

# The distance between two clusters over their spread along the line that joins them. Halves of one
# Gaussian have 2.7, and slices of an even density 3.5.
ONE_HUMP = 3.0
CLEAR_GAP = 4.2


def even_rows(points: Points, size: int) -> Points:
    """At most `size` rows without weights, each drawn in proportion to its own."""
    size = min(size, len(points))
    reach = np.cumsum(points.weights)
    drawn = points[reach.searchsorted((np.arange(size) + 0.5) * reach[-1] / size)]
    return Points(drawn.table, None, drawn.gaps)


class Layout:
    """How far apart the hard clusters around given centres are."""

    def __init__(self, centers: Array, points: Points) -> None:
        k = len(centers)
        self.sizes, first, second = np.zeros(k), np.zeros((k, k)), np.zeros((k, k))
        labels, within = [], np.zeros(k)
        for tile in points.tiles(k):
            d = tile.distances(centers)
            labels.append(winners(d, nearest := d.min(axis=0)))
            member = (labels[-1] == np.arange(k)[:, None]).astype(float)
            d -= nearest  # linear along the line from the row's own centre to each other one
            d /= 1.0 if points.table[-1].max() == 0 else points.table[-1].max()
            self.sizes += member.sum(axis=1)
            within += member @ nearest
            first += member @ d.T
            second += member @ np.square(d).T
        self.points = points.filled(centers, np.concatenate(labels))
        self.residuals = self.points.z - centers[np.concatenate(labels)]
        mean = first / np.maximum(self.sizes, 1)[:, None]
        variance = np.maximum(second / np.maximum(self.sizes, 1)[:, None] - mean**2, 0)
        apart = (mean + mean.T) / np.sqrt((variance + variance.T) / 2 + 1e-300)
        # Among few rows with many features, chance alone opens a gap.
        rows = np.maximum(self.sizes + self.sizes[:, None], 1)
        self.apart = apart - np.minimum(np.sqrt(centers.shape[1] / rows), 1.5)
        # But a long pair, unlike a round one, may be two groups that few rows can't tell apart.
        gaps = np.nan_to_num(center_gaps(centers), posinf=0)
        between = gaps * np.outer(self.sizes, self.sizes) / rows
        length = between / (between + within + within[:, None] + 1e-300)
        self.doubt = 12 * length / np.sqrt(rows)

    def groups(self, least_gap: float | Array) -> tuple[int, int]:
        """How many clusters have enough rows to judge, and how many groups they chain into."""
        judged = self.sizes >= 10
        linked = (self.apart < least_gap)[np.ix_(judged, judged)]
        group = np.arange(len(linked))
        for one, other in np.argwhere(np.triu(linked, 1)):
            group[group == group[other]] = group[one]
        return len(group), len(set(group))


def beats_shuffled(points: Points, centers: Array, rng: np.random.Generator) -> bool:
    """Whether k clusters explain clearly more of the rows than of a column-shuffled copy."""
    z = points.z
    scatter = ((z - z.mean(axis=0)) ** 2).sum()
    shuffled = Points.of(rng.permuted(z, axis=0))
    real = lloyd(centers, points, rng, tol=1e-4, most=20)[1]
    chance = lloyd(fcm_plus_plus(shuffled, len(centers), rng), shuffled, rng, tol=1e-4, most=20)[1]
    margin = 0.12 * min(chance, scatter - chance) + 2 * chance / np.sqrt(z.size)
    return bool(real < chance - margin)
