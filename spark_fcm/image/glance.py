"""What a shared fit must know before it starts: the kind of the images, and the classes' gaps."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from spark_fcm.core.errors import DataError
from spark_fcm.core.rows import Array
from spark_fcm.image.bands import Bands
from spark_fcm.image.files import Failed, Reader
from spark_fcm.image.gaps import Gaps
from spark_fcm.image.noise import Windows
from spark_fcm.image.settings import MEASURED, ImageSettings
from spark_fcm.image.sources import Source

_IMAGES, _PIXELS = 32, 256  # from each of them


def probed(sources: list[Source], settings: ImageSettings) -> set[Source]:
    """The images to take a sample from. Of the others, the header is enough."""
    picks = np.linspace(0, len(sources) - 1, _IMAGES).astype(int)
    return {sources[index] for index in picks} if settings.spatial in MEASURED else set()


@dataclass(frozen=True, slots=True)
class Glance:
    bands: Bands
    sample: Array | None = None

    @staticmethod
    def of(
        reader: Reader, settings: ImageSettings, probes: set[Source], source: Source
    ) -> "Glance | Failed":
        try:
            bands = reader.bands(source, settings.color)
            if source not in probes:
                return Glance(bands)
            _, pixels = reader.read(source)
            pixels.check_range()
        except DataError as error:
            return Failed(source.name, str(error))
        sample = Windows.draw(pixels, settings.seed).sample
        return Glance(bands, sample[:, :: sample.shape[1] // _PIXELS + 1])


def common_ground(found: list[Glance | Failed], k: int) -> tuple[Bands, Gaps | None]:
    """The bands that suit the most images, and the gaps among those images."""
    glances = [each for each in found if isinstance(each, Glance)]
    if not glances and isinstance(first := found[0], Failed):
        raise DataError(f"No image can be read. {first.name}: {first.reason}")
    kinds = Counter(glance.bands for glance in glances)
    bands = max(kinds, key=lambda own: sum(n for kind, n in kinds.items() if own.suits(kind)))
    samples = [
        np.broadcast_to(glance.sample, (*glance.sample.shape[:2], bands.count))
        for glance in glances
        if glance.sample is not None and glance.sample.size and bands.suits(glance.bands)
    ]
    return bands, Gaps.of(np.concatenate(samples, axis=1), k) if samples else None
