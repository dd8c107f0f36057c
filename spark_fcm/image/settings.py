"""The settings of a segmentation: the keywords of `segment`, and the flags of its command."""

from dataclasses import dataclass
from typing import Any

from spark_fcm.core import kinds
from spark_fcm.core.errors import SettingsError
from spark_fcm.core.kinds import Kind, choice, number, whole
from spark_fcm.core.settings import Declared, Settings, setting
from spark_fcm.image.pixels import ChannelAxis

MAX_CLASSES = 255  # a label image is 8-bit, and keeps its last value for "no class"
BLENDS = ("mean", "gaussian", "median")  # FCM_S
FILTERED = ("frfcm", "regions")  # these filter the memberships
MEASURED = ("auto", "regions")  # these depend on the noise
_SOLVERS = ("m", "tol", "max_iter", "seed")


def _solver_setting(name: str) -> Any:
    option = Settings.options()[name]
    return setting(option.default, option.kind, option.doc, shapes=option.shapes_model)


def _odd_width(value: Any) -> int:
    width = whole(3, 15).convert(value)
    if width % 2 == 0:
        raise ValueError
    return width


_WIDTH = Kind("a whole number, odd and from 3 to 15", _odd_width)


@dataclass(frozen=True)
class ImageSettings(Declared):
    k: int = setting(2, whole(2, MAX_CLASSES), "Number of classes.", shapes=True)
    spatial: str = setting(
        "auto",
        choice("auto", "off", *BLENDS, *FILTERED),
        "How a pixel's neighbours guard it against noise. 'auto' measures each image's noise.",
    )
    strength: float = setting(
        4.0,
        number("a number from 0 to 1,000", lambda a: 0 <= a <= 1000),
        "With 'mean', 'gaussian' or 'median': the weight of the window against the pixel.",
    )
    window: int = setting(3, _WIDTH, "With a named spatial method: the window's width in pixels.")
    color: str = setting(
        "rgb", choice("rgb", "lab"), "The space in which colours are compared.", shapes=True
    )
    m: float | str = _solver_setting("m")
    tol: float = _solver_setting("tol")
    max_iter: int = _solver_setting("max_iter")
    seed: int = _solver_setting("seed")

    def __post_init__(self) -> None:
        for name, methods in (("strength", BLENDS), ("window", BLENDS + FILTERED)):
            if name in self.given and self.spatial not in methods:
                raise SettingsError(
                    f"{name} has no effect while spatial is {self.spatial!r}. "
                    f"Set spatial to {' or '.join(map(repr, methods))}."
                )

    def for_solver(self) -> Settings:
        return Settings.of({name: getattr(self, name) for name in ("k", *_SOLVERS)})


@dataclass(frozen=True)
class FileSettings(Declared):
    """How image files are read, and what is written for them."""

    mask: str | None = setting(
        None,
        kinds.TEXT,
        "An image that is 0 where pixels are left out, or a folder with one for each image.",
    )
    channel_axis: int | str = setting(
        "auto",
        whole(-4, 3) | choice("auto", "none"),
        "The axis of a .npy or TIFF array that holds the bands, or 'none' for a grey volume.",
    )
    max_pixels: int = setting(
        100_000_000, whole(1), "A larger image is refused before it is decoded."
    )
    memberships: bool = setting(
        False, kinds.BOOLEAN, "Also write each pixel's membership in every class."
    )

    @property
    def bands_axis(self) -> ChannelAxis:
        if isinstance(self.channel_axis, int):
            return self.channel_axis
        return "auto" if self.channel_axis == "auto" else None
