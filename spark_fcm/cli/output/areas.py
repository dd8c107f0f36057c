"""The table of each class's area in each image."""

import csv
import io
from collections import Counter

from spark_fcm.cli.console import say
from spark_fcm.cli.output.cells import as_text
from spark_fcm.image.files import Segmented
from spark_fcm.image.overlay import palette

_MOST_SHOWN = 30


def areas_csv(images: list[Segmented]) -> str:
    bands = max(len(image.centers[0]) for image in images)
    colours = [f"#{colour.tobytes().hex()}" for colour in palette(len(images[0].sizes))]
    text = io.StringIO()
    table = csv.writer(text)
    centers = [f"center_{band}" for band in range(bands)]
    sizes = ["pixels", "share", "area", "unit"]
    table.writerow(["image", "class", *sizes, *centers, "color", "spatial", "labels"])
    for image in images:
        name, (size, unit), total = as_text(image.name), image.pixel_size, sum(image.sizes)
        for label, (pixels, center) in enumerate(zip(image.sizes, image.centers, strict=True)):
            share, area = f"{pixels / total:.6g}" if total else "", f"{pixels * size:.10g}"
            cells = [f"{value:.8g}" for value in center] + [""] * (bands - len(center))
            rest = [colours[label], image.spatial.method, image.files[0]]
            table.writerow([name, label, pixels, share, area, unit, *cells, *rest])
    return text.getvalue()


def show_areas(images: list[Segmented], same_classes: bool) -> None:
    methods = Counter(image.spatial.method for image in images).most_common()
    if len(images) == 1:
        say(f"{images[0].name}, with spatial {methods[0][0]!r}")
    else:
        used = ", ".join(f"{method!r} for {count:,}" for method, count in methods)
        say(f"{len(images):,} images, with spatial {used}")
    if not same_classes:
        say("Each has its own centres. With --shared, a class means the same in all of them.")
        return
    sizes = [sum(column) for column in zip(*(image.sizes for image in images), strict=True)]
    say(f"{'class':>7}{'pixels':>16}{'share':>8}  centre")
    for label, (size, center) in enumerate(
        zip(sizes[:_MOST_SHOWN], images[0].centers, strict=False)
    ):
        values = ", ".join(f"{value:.5g}" for value in center[:6]) + ", ..." * (len(center) > 6)
        say(f"{label:>7}{size:>16,}{size / max(sum(sizes), 1):>8.1%}  {values}")
