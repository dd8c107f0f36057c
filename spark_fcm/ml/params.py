"""Params, with their getters and setters, made from the declared settings."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from pyspark.ml.param import Param, Params

from spark_fcm.core.errors import SettingsError, suggestion
from spark_fcm.core.settings import ColumnSettings, Declared, Option, Settings

D = TypeVar("D", bound=Declared)


def options_of(algorithm: str) -> list[Option]:
    """The settings that an algorithm's estimator and model have as Params."""
    declared = {**Settings.options(), **ColumnSettings.options()}
    del declared["algorithm"]  # the class says it
    return [option for option in declared.values() if algorithm in option.algorithms]


class DeclaredParams(Params):
    """Base of a stage whose Params are keyword arguments, each with `getName` and `setName`."""

    options: ClassVar[dict[str, Option]] = {}

    @classmethod
    def declare(cls, options: Iterable[Option]) -> None:
        cls.options = {option.param: option for option in options}
        for name, option in cls.options.items():
            doc = f"{option.doc} Takes {option.kind.expects}."
            setattr(cls, name, Param(Params._dummy(), name, doc, partial(_parse, cls, name)))
            for accessor in _accessors(name, doc):
                setattr(cls, accessor.__name__, accessor)

    def __init__(self, **values: Any) -> None:
        super().__init__()
        self._setDefault(**{name: option.default for name, option in self.options.items()})
        self.setParams(**values)

    def setParams(self, **values: Any) -> Self:
        """Set Params by name. None puts one back to its default."""
        # Naming the features in one way replaces the other.
        for one, other in (("featuresCol", "featuresCols"), ("featuresCols", "featuresCol")):
            if values.get(one) is not None:
                values.setdefault(other, None)
        for name, value in values.items():
            if name not in self.options:
                kind = type(self).__name__
                raise SettingsError(
                    f"{kind} has no Param {name!r}.{suggestion(name, self.options)}"
                )
            if value is None:
                self.clear(self.getParam(name))
            else:
                self._set(**{name: value})
        return self

    def copy(self, extra: dict[Param, Any] | None = None) -> Self:
        """A copy with those of the `extra` Params that are this stage's."""
        own = {param.name: value for param, value in (extra or {}).items() if param in self.params}
        return super().copy(extra).setParams(**own)

    def given(self) -> dict[str, Any]:
        """The Params that were set, by name."""
        values = {name: self.getOrDefault(name) for name in self.options if self.isSet(name)}
        return {name: value for name, value in values.items() if value is not None}

    def settings(self, group: type[D], **more: Any) -> D:
        values = {self.options[name].name: value for name, value in self.given().items()}
        declared = group.options()
        return group.of({**{name: values[name] for name in values if name in declared}, **more})

    def feature_columns(self) -> list[str] | None:
        """The columns that the Params name as features, or None if no Param does."""
        given = self.given()
        if "featuresCol" in given and "featuresCols" in given:
            raise SettingsError("Set featuresCol or featuresCols, not both.")
        if "featuresCol" in given:
            return [given["featuresCol"]]
        if "featuresCols" not in given and "viewCols" in given:
            return list(dict.fromkeys(name for view in given["viewCols"] for name in view))
        return given.get("featuresCols")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def _parse(stage: type[DeclaredParams], name: str, value: Any) -> Any:
    """By name, because a stage that held its options' closures could not be pickled."""
    return stage.options[name].parse(value)


def _accessors(name: str, doc: str) -> list[Any]:
    def getter(self: DeclaredParams) -> Any:
        return self.getOrDefault(name)

    def setter(self: DeclaredParams, value: Any) -> DeclaredParams:
        return self.setParams(**{name: value})

    for accessor, verb in ((getter, "get"), (setter, "set")):
        accessor.__name__ = accessor.__qualname__ = f"{verb}{name[0].upper()}{name[1:]}"
        accessor.__doc__ = doc
    return [getter, setter]
