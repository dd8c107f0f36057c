"""The FCM family: one small file for each algorithm, and the choice of parts from the settings.

Importing this package registers every part that a saved model may hold.
"""

from importlib.util import find_spec
from typing import Any

from spark_fcm.core.errors import SettingsError
from spark_fcm.core.feature_map import FeatureMap
from spark_fcm.core.geometry import Euclidean
from spark_fcm.core.membership import Fuzzy
from spark_fcm.core.settings import Settings
from spark_fcm.core.variant import Variant
from spark_fcm.variants.cosine import Directions, Sphere
from spark_fcm.variants.deep import Encoder
from spark_fcm.variants.gustafson_kessel import Ellipsoids
from spark_fcm.variants.independent_columns import IndependentColumns
from spark_fcm.variants.kernel import Kernel
from spark_fcm.variants.multiview import Views
from spark_fcm.variants.noise import Noise
from spark_fcm.variants.possibilistic import Possibilistic
from spark_fcm.variants.suppressed import Suppressed


def build(settings: Settings) -> Variant:
    """The variant that the settings describe. A combination that makes no sense is refused."""
    rule = _rule(settings)
    if settings.distance_measure == "mahalanobis":
        return Variant(IndependentColumns(), Ellipsoids(), rule)
    if settings.distance_measure != "euclidean":
        profiles = settings.distance_measure == "correlation"
        return Variant(Directions(profiles), Sphere(profiles), rule)
    maps = {"kernel": _kernel, "multiview": _views, "deep": _encoder}
    chosen = maps[settings.algorithm](settings) if settings.algorithm in maps else FeatureMap()
    return Variant(chosen, Euclidean(), rule)


def _rule(settings: Settings) -> Fuzzy:
    distance = _unless_auto(settings.noise_distance)
    if settings.algorithm == "possibilistic":
        exponent = _unless_auto(settings.typicality_exponent)
        return Possibilistic(
            distance=distance, weight=settings.typicality_weight, exponent=exponent
        )
    if settings.noise_distance is None:
        return Suppressed(share=settings.suppression) if settings.suppression else Fuzzy()
    if settings.suppression:
        raise SettingsError(
            "suppression and noiseDistance can't be combined: the first hands an outlier to its "
            "nearest cluster, and the second takes it away. Leave one of them unset."
        )
    return Noise(distance=distance)


def _kernel(settings: Settings) -> Kernel:
    if settings.num_landmarks is not None and settings.num_landmarks < settings.k:
        raise SettingsError(
            f"numLandmarks must be at least k, {settings.k:,}, but is {settings.num_landmarks:,}."
        )
    return Kernel(_unless_auto(settings.bandwidth), settings.num_landmarks)


def _views(settings: Settings) -> Views:
    views = settings.view_cols or []
    if len(views) < 2:
        raise SettingsError(
            f"The algorithm 'multiview' needs at least two views in viewCols, but has {len(views)}."
        )
    return Views(views)


def _encoder(settings: Settings) -> Encoder:
    # A warm start keeps the earlier encoder, so it trains none.
    if settings.warm_start is None and find_spec("torch") is None:
        raise SettingsError(
            "The algorithm 'deep' trains with PyTorch: install spark-fcm with the extra 'deep'."
        )
    sizes = settings.latent_size, settings.hidden_size, settings.training_steps
    return Encoder(*sizes, settings.clustering_weight)


def _unless_auto(value: Any) -> float | None:
    return None if value == "auto" else value
