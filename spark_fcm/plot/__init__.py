"""Pictures of a profile, a fit and a search for k. Each takes and returns an Axes.

>>> plot.cluster_map(model.profile(df))
"""

try:
    from spark_fcm.plot.fits import convergence, elbow
    from spark_fcm.plot.profiles import cluster_map, heat_map, memberships, overlap, sizes
except ModuleNotFoundError as error:
    if error.name != "matplotlib":
        raise
    raise ModuleNotFoundError(
        "spark_fcm.plot needs matplotlib: install spark-fcm with the extra 'plot'", name=error.name
    ) from None
from spark_fcm.report.colors import color

__all__ = [
    "cluster_map",
    "color",
    "convergence",
    "elbow",
    "heat_map",
    "memberships",
    "overlap",
    "sizes",
]
