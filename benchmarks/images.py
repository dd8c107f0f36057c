"""A photo against scikit-fuzzy, and the driver's memory for a folder with shared centres."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import skimage
from PIL import Image
from skfuzzy import cmeans

from benchmarks.harness import Bench
from spark_fcm.core.rows import Array
from spark_fcm.image import segment

K = 4
_SAME_J = 1e-4  # the peer may stop this far above our J
# The command, and then the peak of its own memory. The embedded JVM is an executor too, and caches.
_MEASURED = """
import re, sys
from spark_fcm.cli.main import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def run(bench: Bench) -> None:
    colour = photo(round(bench.rows(4_000_000) ** 0.5))
    for name, image, must in (("grey", grey(colour), 50), ("colour", colour, 20)):
        _against_scikit_fuzzy(bench, f"{image[..., 0].size / 1e6:.2g} MP {name}", image, must)
    _shared_centres(bench, max(round(500 * bench.scale), 20))


def photo(side: int) -> Array:
    """NASA's portrait of Eileen Collins, enlarged. Grain gives it a camera's count of colours."""
    large = Image.fromarray(skimage.data.astronaut()).resize((side, side), Image.Resampling.BICUBIC)
    grain = np.random.default_rng(0).normal(0, 2, (side, side, 3))
    return (large + grain).round().clip(0, 255).astype(np.uint8)


def grey(colour: Array) -> Array:
    return np.atleast_3d(Image.fromarray(colour).convert("L"))


def cost(pixels: Array, centers: Array) -> float:
    """J at m=2."""
    closeness = sum(1 / ((pixels - center) ** 2).sum(axis=1) for center in centers)
    return float((1 / closeness).sum())


def _against_scikit_fuzzy(bench: Bench, label: str, image: Array, must: float) -> None:
    def ours() -> Array:
        result = segment(image, K, spatial="off")
        assert result.membership.shape[-1] == K  # laid out, as the peer's are
        return result.centers

    pixels = image.reshape(-1, image.shape[-1]).astype(float)
    goal, start, steps, reached = cost(pixels, ours()) * (1 + _SAME_J), None, 0, False
    while not reached and steps < 300:  # untimed: how many iterations the peer needs
        centers, start, *_ = cmeans(pixels.T, K, 2, 0, 1, init=start, seed=0)
        steps, reached = steps + 1, cost(pixels, centers) <= goal
    mine, peer = bench.race(ours, partial(cmeans, pixels.T, K, 2, 0, steps, seed=0))
    assert np.allclose(peer.result[0], centers)
    note = f"its {steps} iterations" + ("" if reached else " did not reach our J")
    bench.faster(f"{label}, k={K}, against scikit-fuzzy", mine, peer, must, note)


def _shared_centres(bench: Bench, count: int) -> None:
    source, rng = photo(1024), np.random.default_rng(0)
    corners = rng.integers(1024 - 256, size=(count, 2))
    images = [source[y : y + 256, x : x + 256] for y, x in corners]
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        few, _ = _segment_folder(Path(folder, "few"), images[: count // 5])
        many, centers = _segment_folder(Path(folder, "many"), images)
    label = f"Python driver's peak memory, {count} images over {count // 5}"
    bench.figure(label, many / few, "×", most=1.1, note=f"{many} MB against {few} MB")
    whole = segment(np.concatenate(images), K, spatial="off", tol=1e-10).centers
    label = f"shared centres of {count} images against one fit"
    bench.figure(label, abs(centers - whole).max(), " of 255", most=0.25)


def _segment_folder(folder: Path, images: list[Array]) -> tuple[int, Array]:
    """The peak in MB, and the centres."""
    folder.mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{number}.png", compress_level=1)
    flags = f"--k {K} --shared --output".split()
    command = [sys.executable, "-c", _MEASURED, "segment", folder, *flags, folder / "out"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    centers = json.loads((folder / "out/summary.json").read_text())["centers"]
    return int(ran.stdout.split()[-1]) // 1024, np.array(centers)
