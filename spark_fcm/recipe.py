"""What every interface does with its settings before it reads a row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from spark_fcm import variants
from spark_fcm.core import saved, selection
from spark_fcm.core.codec import decode
from spark_fcm.core.dataset import Dataset
from spark_fcm.core.errors import ModelError, SettingsError
from spark_fcm.core.fit import fit
from spark_fcm.core.model import Model
from spark_fcm.core.problem import inherit
from spark_fcm.core.secrets import redact
from spark_fcm.core.settings import Settings
from spark_fcm.core.storage import Files
from spark_fcm.core.variant import Variant


def load_model(files: Files, path: str) -> tuple[dict[str, Any], Model]:
    """The metadata and the model that are saved at a path."""
    metadata, content = saved.load(files, path)
    model = decode(content)
    if not isinstance(model, Model):
        raise ModelError(f"{redact(path)} holds a {metadata['class']}, not a fitted model.")
    return metadata, model


def refuse_foreign(settings: Settings, algorithm: str) -> None:
    """Refuse a setting that belongs to other algorithms."""
    for name, option in Settings.options().items():
        if algorithm not in option.algorithms and getattr(settings, name) != option.default:
            raise SettingsError(
                f"{option.param} makes no sense with the algorithm {algorithm!r}. "
                f"It belongs to {', '.join(option.algorithms)}."
            )


@dataclass(frozen=True)
class Recipe:
    """Settings that have been checked against each other, with the variant that they describe."""

    settings: Settings
    variant: Variant
    earlier: Model | None
    files: Files

    @staticmethod
    def of(settings: Settings, files: Files) -> "Recipe":
        earlier = None
        if isinstance(settings.warm_start, str):
            earlier = load_model(files, settings.warm_start)[1]
        elif settings.warm_start is not None:
            earlier = settings.warm_start.fitted_
        if earlier is not None:
            settings = inherit(settings, earlier)
        if settings.initial_centers is not None and "k" not in settings.given:
            k = Settings.options()["k"].parse(len(settings.initial_centers))
            settings = replace(settings, k=k)
        refuse_foreign(settings, settings.algorithm)
        return Recipe(settings, variants.build(settings), earlier, files)

    def fit(self, data: Dataset) -> Model:
        return fit(data, self.settings, self.variant, self.earlier, self.files)

    def for_search(self, ks: Iterable[int]) -> tuple["Recipe", list[int]]:
        """The recipe whose sample serves every k, and the checked values of k."""
        checked = selection.candidates(self.settings, ks)
        return replace(self, settings=replace(self.settings, k=checked[-1])), checked

    def search(self, data: Dataset, ks: list[int]) -> tuple[Model, list[dict[str, Any]]]:
        return selection.search(data, self.settings, self.variant, ks)
