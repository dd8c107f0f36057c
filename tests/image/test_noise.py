"""With default settings, noise goes and detail stays."""

import numpy as np
import pytest
import scipy.ndimage
import skimage
from image_cases import (
    eight_bit,
    gaussian,
    rings,
    salt_and_pepper,
    shapes,
    specks,
    stripes,
    with_lines,
)

from spark_fcm.image import segment

LEVELS = np.array([0.1, 0.5, 0.9])
WIDE, NARROW = (0, 0.5, 1), (0.2, 0.5, 0.8)
NOISES = {
    "gaussian": gaussian,
    "clipped gaussian": lambda image: eight_bit(gaussian(image)),
    "salt and pepper": salt_and_pepper,
}


def accuracy(image, truth, **settings):
    return (segment(image, truth.max() + 1, **settings).labels == truth).mean()


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(
    ("layout", "levels"),
    [(shapes, WIDE), (stripes, WIDE), (rings, NARROW), (specks, NARROW)],
)
def test_a_flat_image_comes_out_of_heavy_noise(layout, levels, noise):
    truth = layout(240)
    assert accuracy(NOISES[noise](np.array(levels)[truth]), truth) >= 0.995


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: image * gaussian(np.ones(image.shape), 0.09),
        lambda image: np.random.default_rng(0).poisson(12 * image),
        lambda image: salt_and_pepper(gaussian(image, 0.01, seed=1).clip(0, 1), 0.1),
        lambda image: salt_and_pepper(image, 0.4),
        lambda image: np.where(gaussian(0 * image, 1) > 0.84, gaussian(image, 9, 1) % 1, image),
        lambda image: np.dstack([gaussian(image)] * 3),
        lambda image: gaussian(np.dstack([image, image**2, 1 - image])),
    ],
    ids=["speckle", "Poisson", "mixed", "dense", "random impulses", "grey as RGB", "colour"],
)
def test_other_noise_goes_too(spoil):
    image = spoil(LEVELS[shapes()])
    assert accuracy(image, shapes()) >= 0.99
    assert accuracy(image, shapes(), spatial="off") < 0.97


@pytest.mark.parametrize("variance", [0, 0.0005])
@pytest.mark.parametrize("layout", [shapes, specks])
def test_thin_lines_survive(layout, variance):
    truth = with_lines(layout())
    assert accuracy(gaussian(LEVELS[truth], variance), truth) == 1


def test_a_clean_pattern_or_soft_drawing_is_not_taken_for_noise():
    grid = np.where((np.indices((160, 160)) % 3 == 0).any(axis=0), 2, shapes())
    assert accuracy(LEVELS[grid], grid) == 1
    drawing = np.zeros((160, 160))
    for start in range(0, 150, 12):
        rows, columns, ink = skimage.draw.line_aa(0, start, 159, 159 - start // 2)
        drawing[rows, columns] = ink
    assert segment(drawing, 2).spatial.method == "off"


def test_a_folded_volume_is_smoothed_only_as_far_as_helps():
    """Like a brain: three tissues in thin folds, which mix at their borders."""
    field = scipy.ndimage.gaussian_filter(gaussian(np.zeros((40, 44, 48)), 1), 2.5)
    truth = np.digitize(field, np.quantile(field, [0.2, 0.6]))
    clean = scipy.ndimage.gaussian_filter(np.array([40.0, 95, 130])[truth], 0.5)
    assert accuracy(clean, truth) >= accuracy(clean, truth, spatial="off") - 0.01
    noisy = gaussian(clean, 20**2, seed=1)
    assert accuracy(noisy, truth) >= accuracy(noisy, truth, spatial="off") + 0.12


@pytest.mark.parametrize("sigma", [3, 20])
def test_the_noise_is_measured(sigma):
    shaded = 100.0 * shapes() + np.arange(160) / 8
    assert segment(gaussian(shaded, sigma**2), 3).spatial.noise == pytest.approx(sigma, rel=0.1)


def test_with_a_model_noise_is_held_against_its_classes():
    noisy = gaussian(LEVELS[shapes()])
    first = segment(noisy, 3)
    np.testing.assert_array_equal(segment(noisy, model=first.model).membership, first.membership)
    # On its own, an image with one class would be split into three that lie within its noise.
    one_class = np.full((60, 60), 0.5)
    assert segment(gaussian(one_class, 1e-3), model=first.model).spatial.method == "off"
    assert (segment(gaussian(one_class), model=first.model).labels == 1).all()
