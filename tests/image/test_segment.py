import numpy as np
import pytest
import reference
import scipy.ndimage
import skimage
from image_cases import eight_bit, gaussian, shapes

from spark_fcm import DataError, ModelError, SettingsError
from spark_fcm.image import ImageModel, segment
from spark_fcm.image.distinct import Distinct

TRUTH = shapes(40)
GREY = gaussian(np.array([0.15, 0.5, 0.85])[TRUTH], 0.004)
COLOURS = np.array([[0.1, 0.1, 0.9], [0.9, 0.2, 0.1], [0.1, 0.8, 0.2]])  # dark to bright
COLOUR = gaussian(COLOURS[TRUTH], 0.002).clip(0, 1)
VOLUME = np.stack([np.roll(TRUTH, shift, axis=1) for shift in range(12)])


def textbook(rows, near):
    centers, _ = reference.solve(rows, near + 0.01, steps=40)
    return centers, reference.memberships(rows, centers)


@pytest.mark.parametrize(
    "image",
    [
        GREY,
        eight_bit(GREY),
        (GREY * 3000 - 1000).astype(">i2"),
        GREY.astype(np.float16),
        GREY + 1e6,
        COLOUR.astype(np.float32),
        eight_bit(COLOUR),
        eight_bit(COLOUR).astype(np.uint16) * 257,
        np.dstack([eight_bit(GREY)] * 3),
    ],
    ids=lambda image: f"{image.dtype}-{image.ndim}",
)
def test_with_spatial_off_it_is_textbook_fcm_on_every_pixel(image):
    result, rows = segment(image, 3, spatial="off"), image.reshape(TRUTH.size, -1).astype(float)
    means = np.array([rows[TRUTH.ravel() == label].mean(axis=0) for label in range(3)])
    centers, memberships = textbook(rows, means)
    np.testing.assert_allclose(result.centers, centers, rtol=0, atol=1e-5 * np.ptp(rows))
    np.testing.assert_allclose(result.membership.reshape(-1, 3), memberships, atol=1e-4)
    np.testing.assert_array_equal(result.labels.ravel(), memberships.argmax(axis=1))
    np.testing.assert_array_equal(result.sizes, np.bincount(result.labels.ravel()))


@pytest.mark.parametrize(
    ("dtype", "bands"), [("u1", 1), ("i1", 2), ("u1", 3), ("f4", 1), ("f8", 5)]
)
def test_equal_pixels_become_one_weighted_row(dtype, bands):
    pixels = np.random.default_rng(0).integers(-2, 2, (70_000, bands)).astype(dtype)
    distinct = Distinct.of(pixels)
    assert len(distinct.values) == 4**bands
    np.testing.assert_array_equal(distinct.spread(distinct.values), pixels)
    np.testing.assert_array_equal(distinct.counts @ distinct.values, pixels.sum(axis=0))


@pytest.mark.parametrize(
    ("method", "window"),
    [("mean", scipy.ndimage.uniform_filter), ("median", scipy.ndimage.median_filter)],
)
def test_fcm_s_is_at_a_fixed_point_of_chen_and_zhangs_updates(method, window):
    result = segment(GREY, 3, spatial=method, strength=2.5, window=5)
    x, b, v = GREY.reshape(-1, 1), window(GREY, 5).reshape(-1, 1), result.centers.T
    u = 1 / ((x - v) ** 2 + 2.5 * (b - v) ** 2)
    u /= u.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(result.membership.reshape(-1, 3), u, atol=1e-5)
    np.testing.assert_allclose(v[0], (u**2 * (x + 2.5 * b)).sum(0) / (3.5 * (u**2).sum(0)), 1e-5)


def test_frfcm_follows_its_three_steps():
    morphology, square = skimage.morphology, np.ones((3, 3))
    opened = morphology.reconstruction(morphology.erosion(GREY, square), GREY)
    closed = -morphology.reconstruction(morphology.erosion(-opened, square), -opened)
    centers, u = textbook(closed.reshape(-1, 1), np.array([[0.15], [0.5], [0.85]]))
    u = scipy.ndimage.median_filter(u.reshape(40, 40, 3), (3, 3, 1))
    result = segment(GREY, 3, spatial="frfcm")
    np.testing.assert_allclose(result.centers, centers, atol=1e-5)
    np.testing.assert_allclose(result.membership, u / u.sum(axis=-1, keepdims=True), atol=1e-4)


def test_lab_compares_colours_in_lab_and_reports_rgb():
    image = eight_bit(COLOUR)
    rows = skimage.color.rgb2lab(image).reshape(-1, 3)
    centers, memberships = textbook(rows, skimage.color.rgb2lab(COLOURS))
    result = segment(image, 3, color="lab", spatial="off")
    np.testing.assert_allclose(result.centers, 255 * skimage.color.lab2rgb(centers), atol=0.01)
    np.testing.assert_allclose(result.membership.reshape(-1, 3), memberships, atol=1e-4)


@pytest.mark.parametrize(
    ("image", "axis", "truth"),
    [
        (VOLUME, "auto", VOLUME),
        (COLOURS[VOLUME], "auto", VOLUME),
        (np.moveaxis(COLOURS[VOLUME], -1, 1), 1, VOLUME),
        (np.stack([TRUTH] * 6), 0, TRUTH),
        (VOLUME[:3].T, None, VOLUME[:3].T),
        (TRUTH[..., None], "auto", TRUTH),
        (TRUTH.tolist(), "auto", TRUTH),
        (TRUTH[20:21], "auto", TRUTH[20:21]),
    ],
)
def test_the_labels_have_the_shape_of_space(image, axis, truth):
    result = segment(image, 3, channel_axis=axis)
    np.testing.assert_array_equal(result.labels, truth)
    assert result.membership.shape == (*truth.shape, 3)


@pytest.mark.parametrize("shape", [(40, 40, 4), (3, 40, 40), (90, 90, 12), (9, 9, 9, 9)])
def test_an_ambiguous_shape_asks_for_the_axis(shape):
    with pytest.raises(DataError, match="channel_axis"):
        segment(np.zeros(shape), 2)


@pytest.mark.parametrize("spatial", ["auto", "off", "mean", "median", "frfcm", "regions"])
def test_what_is_outside_the_mask_changes_nothing(spatial):
    mask = np.tri(40, k=12, dtype=bool)
    first, *others = (
        segment(GREY, 3, mask=mask, spatial=spatial),
        segment(np.where(mask, GREY, 99), 3, mask=mask * 255, spatial=spatial),
        segment(np.where(mask, GREY, np.nan), 3, spatial=spatial),
        segment(np.ma.array(GREY, mask=~mask), 3, spatial=spatial),
    )
    assert (first.labels == np.where(mask, TRUTH, -1)).mean() > 0.95
    np.testing.assert_array_equal(first.labels >= 0, mask)
    np.testing.assert_allclose(first.membership.sum(axis=-1), mask, atol=1e-6)
    for other in others:
        np.testing.assert_array_equal(other.membership, first.membership)


@pytest.mark.parametrize(
    ("image", "given", "error", "message"),
    [
        (TRUTH, {"k": 4}, DataError, "only 3 distinct values"),
        (TRUTH, {"k": 2, "mask": TRUTH > 5}, DataError, "no pixel to segment"),
        (TRUTH, {"k": 2, "mask": TRUTH[1:]}, DataError, r"mask has shape \(39, 40\)"),
        (TRUTH[0], {"k": 2}, DataError, "2 or 3 axes"),
        (TRUTH[:0], {"k": 2}, DataError, "is empty"),
        (np.where(TRUTH, GREY, -3.4e38), {"k": 2}, DataError, "marks missing data"),
        (TRUTH * 1j, {"k": 2}, DataError, "complex"),
        (COLOUR * 255, {"k": 2, "color": "lab"}, DataError, "floats from 0 to 1"),
        (np.eye(40), {"k": 2, "spatial": "frfcm"}, DataError, "fewer than k=2"),
        (TRUTH, {}, SettingsError, "needs k"),
        (TRUTH, {"k": 2, "spatal": "off"}, SettingsError, "Did you mean 'spatial'"),
        (TRUTH, {"k": 2, "spatial": "mean", "window": 4}, SettingsError, "odd"),
    ],
)
def test_a_refusal_names_its_cause(image, given, error, message):
    with pytest.raises(error, match=message):
        segment(image, **given)


def test_a_saved_model_gives_the_same_result(tmp_path):
    first = segment(eight_bit(COLOUR), 3, color="lab", spatial="mean", strength=2)
    first.model.save(tmp_path / "model")
    again = segment(eight_bit(COLOUR), model=tmp_path / "model")
    np.testing.assert_array_equal(again.membership, first.membership)
    assert segment(eight_bit(COLOUR), model=first.model, spatial="off").spatial.method == "off"
    with pytest.raises(FileExistsError, match="overwrite=True"):
        first.model.save(tmp_path / "model")
    with pytest.raises(ModelError):
        ImageModel.load(tmp_path)


@pytest.mark.parametrize(
    ("image", "message"),
    [(eight_bit(COLOUR), "is colour"), (TRUTH.astype("u2"), "16-bit"), (GREY.clip(0, 1), "0 to 1")],
)
def test_a_model_refuses_an_image_of_another_kind(image, message):
    with pytest.raises(DataError, match=message):
        segment(image, model=segment(eight_bit(GREY), 3).model)
