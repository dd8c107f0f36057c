"""A fit's fixed facts: the data, the settings, the space, and the sample in that space."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from spark_fcm.core.dataset import Dataset
from spark_fcm.core.descent import Stop
from spark_fcm.core.errors import DataError, SettingsError, listing
from spark_fcm.core.model import Model
from spark_fcm.core.moments import measure
from spark_fcm.core.points import Points
from spark_fcm.core.rows import Array, Rows, generator
from spark_fcm.core.sampling import distinct_rows, thin
from spark_fcm.core.scaling import Scaler, median, needs_z_scores, positions, signed_log
from spark_fcm.core.settings import Settings
from spark_fcm.core.survey import Survey
from spark_fcm.core.variant import Variant


@dataclass(frozen=True)
class Problem:
    """`sample` holds distinct weighted rows, and `points` the same rows embedded."""

    data: Dataset
    settings: Settings
    variant: Variant
    sample: Rows
    points: Points
    scaling_reason: str

    @staticmethod
    def of(data: Dataset, settings: Settings, variant: Variant) -> "Problem":
        """Choose the scaling and learn the feature map."""
        sample = _distinct_sample(data, settings.k)
        survey, ordinary = _without_outliers(data.survey, sample, settings, variant)
        scaler, reason = _choose_scaler(survey, ordinary, settings, variant)
        scaled = Rows(scaler.apply(ordinary.x), ordinary.w)
        rng = generator(settings.seed, 1)
        learnt = variant.map.learn(scaled, data.survey.features, settings.k, rng)
        variant = replace(variant, scaler=scaler, map=learnt)
        return Problem(data, settings, variant, sample, variant.embed(sample), reason)

    @staticmethod
    def continuing(data: Dataset, settings: Settings, variant: Variant, reason: str) -> "Problem":
        """In the space of an earlier fit."""
        sample = _distinct_sample(data, settings.k)
        return Problem(data, settings, variant, sample, variant.embed(sample), reason)

    def with_settings(self, **changes: Any) -> "Problem":
        return replace(self, settings=replace(self.settings, **changes))

    def with_rows(self, rows: Rows) -> "Problem":
        sample = Rows.join([self.sample, rows]).distinct()
        return replace(self, sample=sample, points=self.variant.embed(sample))

    @cached_property
    def deviations(self) -> Array:
        """Each sample row's squared distance from the mean."""
        weights = self.points.weights
        return self.points.distances((weights @ self.points.z / weights.sum())[None])[0]

    @cached_property
    def seeds(self) -> Points:
        """The smaller sample on which starts and values of m are tried."""
        k, rng = self.settings.k, generator(self.settings.seed, 2)
        size = max(8192, min(250 * k, 32_768))
        kept = thin(self.points.weights, self.deviations, size, rng)
        return self.variant.rule.trusted(replace(self.points[kept.x], w=kept.w), k, rng)

    @cached_property
    def variance(self) -> float:
        return self.points.total(self.deviations) / self.points.weights.sum()

    @property
    def stop(self) -> Stop:
        by_centers = self.settings.stop_rule == "centers"
        return Stop(self.settings.tol, np.sqrt(self.variance) if by_centers else None)

    def embed_centers(self, centers: list[list[float]]) -> Array:
        x, k, p = np.array(centers), self.settings.k, len(self.data.survey.features)
        if x.shape != (k, p):
            raise SettingsError(
                f"initialCenters has {len(x)} centres of {x.shape[1]} values, "
                f"but k is {k} and the input has {p} features."
            )
        return self.variant.embed(Rows(x)).z.copy()


def inherit(settings: Settings, earlier: Model) -> Settings:
    """The settings of a warm start. One that contradicts the earlier model is refused."""
    options = Settings.options()
    if settings.initial_centers is not None:
        raise SettingsError("Give warmStart or initialCenters, not both.")
    for name, value in earlier.shape.items():
        given = getattr(settings, name)
        if name in settings.given and given != value and given != "auto":
            raise SettingsError(
                f"{options[name].param} is {given!r}, but the warmStart model has {value!r}. "
                f"Leave {options[name].param} unset, or fit without warmStart."
            )
    return replace(settings, **earlier.shape)


def _distinct_sample(data: Dataset, k: int) -> Rows:
    survey = data.survey
    if survey.rows < k:
        raise DataError(f"k is {k:,}, but the input has only {survey.rows:,} usable rows.")
    unseen = [name for name, w in zip(survey.features, survey.moments.weight, strict=True) if not w]
    if unseen:
        raise DataError(f"No row has a value in {listing(unseen)}. Leave that out of the features.")
    sample = survey.sample.rows.distinct()
    if len(sample) < k and not survey.is_complete:  # rare values may have escaped the sample
        sample = data.reduce(partial(distinct_rows, len(survey.sample)))["distinct"].rows
    if len(sample) < k:
        raise DataError(f"k is {k:,}, but the input has only {len(sample):,} distinct rows.")
    return sample


def _without_outliers(
    survey: Survey, sample: Rows, settings: Settings, variant: Variant
) -> tuple[Survey, Rows]:
    """The survey and the sample of the rows that the membership rule finds ordinary."""
    x = signed_log(sample.x, positions(survey.features, settings.log_cols or [], "logCols"))
    kept = variant.rule.ordinary(Rows(x, sample.w))
    if kept is None or kept.sum() < settings.k:
        return survey, sample
    moments, _ = measure(x[kept], sample.weights[kept], has_gaps=True)
    return replace(survey, moments=moments), sample[kept]


def _choose_scaler(
    survey: Survey, sample: Rows, settings: Settings, variant: Variant
) -> tuple[Scaler, str]:
    logged = positions(survey.features, settings.log_cols or [], "logCols")
    spread = np.sqrt(survey.moments.variance)
    left_to_the_map = "standardize" not in settings.given and variant.map.standardize
    if settings.standardize != "auto" and not left_to_the_map:
        z_scores, reason = bool(settings.standardize), "as set by standardize"
    elif variant.map.standardize is not None:
        z_scores, reason = variant.map.standardize, "as suits this variant"
    else:
        z_scores, reason = needs_z_scores(spread)
    if variant.map.centered:
        origin = median(Rows(signed_log(sample.x, logged), sample.w), survey.moments.mean)
    else:
        origin = survey.moments.mean if z_scores else np.zeros(len(spread))
    scale = np.where(spread > 0, spread, 1.0) if z_scores else None
    done = "The columns were z-scored" if z_scores else "The columns keep their own scale"
    return Scaler(logged, origin, scale), f"{done}: {reason}."
