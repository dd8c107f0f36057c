"""The command on many images, on Spark."""

from pathlib import Path

import numpy as np
import pytest
import reference
from image_cases import eight_bit, gaussian, shapes
from PIL import Image

from spark_fcm.image import ImageModel, segment

pytestmark = pytest.mark.usefixtures("spark")
TRUTH = shapes(48)


def save(name, array):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(name)


def test_each_image_is_written_or_named(command):
    levels = np.array([0.1, 0.5, 0.9])
    good = {
        "a.png": eight_bit(levels[TRUTH]),
        "a.tif": eight_bit(levels[TRUTH.T] / 2),
        "x/a.png": eight_bit(gaussian(levels[2 - TRUTH], 0.02)),
    }
    for name, array in good.items():
        save(f"in/{name}", array)
    save("in/blank.png", np.zeros((9, 9), np.uint8))
    save("in/large.png", np.tile(good["a.png"], 2))
    Path("in/x/cut.png").write_bytes(Path("in/x/a.png").read_bytes()[:200])
    Path("in/gone.png").symlink_to("nowhere")
    Path("in/notes.txt").touch()

    run = command("in --k 3 --max-pixels 3000 --num-partitions 2 --output out")
    assert run.code == 3
    failed = {each["image"]: each["reason"] for each in run.summary()["failed"]}
    causes = {
        "blank.png": "1 distinct",
        "gone.png": "No such",
        "large.png": "limit",
        "x/cut.png": "read",
    }
    assert failed.keys() == causes.keys()
    assert all(cause in failed[name] and name in run.err for name, cause in causes.items())
    assert "1 .txt" in run.out
    written = {row["image"]: row["labels"] for row in run.areas()}
    assert list(written.values()) == ["labels/a.png.png", "labels/a.tif.tif", "labels/x/a.png"]
    for name, array in good.items():
        np.testing.assert_array_equal(Image.open(f"out/{written[name]}"), segment(array, 3).labels)


def test_shared_centres_are_those_of_all_pixels_and_serve_new_images(command):
    # The first has no dark class, and alone would be numbered otherwise.
    truths = [np.maximum(TRUTH, 1), *(np.roll(TRUTH, n, 0)[: 20 + n] for n in range(11))]
    images = [eight_bit(gaussian(0.2 + 0.3 * t, 1e-4, n) + n / 300) for n, t in enumerate(truths)]
    for number, image in enumerate(images):
        save(f"in/{number}.png", image)
    save("in/deep.png", images[1].astype(np.uint16) * 257)
    Path("in/cut.png").write_bytes(Path("in/0.png").read_bytes()[:200])

    run = command("in --k 3 --shared --num-partitions 2 --output out")
    assert [each["image"] for each in run.summary()["failed"]] == ["cut.png", "deep.png"]
    assert "for 8-bit images, but this one is 16-bit" in run.err
    pixels = np.concatenate([image.reshape(-1, 1) for image in images]).astype(float)
    expected, _ = reference.solve(pixels, np.array([[40.5], [120.5], [200.5]]), steps=25)
    np.testing.assert_allclose(run.summary()["centers"], expected, rtol=1e-6)
    for number, truth in enumerate(truths):
        np.testing.assert_array_equal(run.labels(f"{number}.png"), truth)

    again = command("in/[01].png --model out/model --output new").succeeds()
    np.testing.assert_array_equal(again.labels("0.png", "new"), truths[0])
    np.testing.assert_array_equal(segment(images[0], model="out/model").labels, truths[0])


def test_more_colours_than_the_driver_keeps_give_the_centres_of_all_pixels(command):
    colours = np.array([[0.2, 0.2, 0.5], [0.6, 0.4, 0.3], [0.7, 0.8, 0.6]])
    images = [eight_bit(gaussian(colours[shapes(110)], 0.01, seed)) for seed in range(4)]
    for number, image in enumerate(images):
        save(f"in/{number}.png", image)
    save("in/grey.png", images[0][:30, :, 0])
    images.append(images[0][:30, :, [0, 0, 0]])

    command("in --k 3 --shared --spatial off --num-partitions 2 --output out").succeeds()
    model = ImageModel.load("out/model")
    assert model.fitted.summary.num_passes > 0
    pixels = np.concatenate([image.reshape(-1, 3) for image in images]).astype(float)
    np.testing.assert_allclose(
        model.centers, reference.solve(pixels, 255 * colours, steps=30)[0], atol=0.02
    )


def test_too_few_values_in_all_images_are_refused(command):
    for name in "ab":
        save(f"in/{name}.png", (TRUTH > 0).astype(np.uint8))
    run = command("in --k 3 --shared --output out")
    assert (run.code, "fewer distinct values (2) than k=3" in run.err) == (3, True)
    assert not Path("out").exists()
