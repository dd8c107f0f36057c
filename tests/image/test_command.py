"""The command on one image, which needs no Java, and how it finds its files."""

import os
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from image_cases import shapes
from PIL import Image

from spark_fcm.image.sources import Listing

TRUTH = shapes(40)[:, :36]
IMAGE = np.array([30, 120, 220], np.uint8)[TRUTH]
VOLUME = np.stack([np.roll(TRUTH, shift, axis=0) for shift in range(10)])


def save(name, array=IMAGE):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(name, "PNG")


def test_one_image_gets_labels_an_overlay_and_areas(command):
    save("scan.png")
    run = command("scan.png --k 3 --output out").succeeds()
    np.testing.assert_array_equal(run.labels("scan.png"), TRUTH)
    assert sorted(os.listdir("out")) == ["areas.csv", "labels", "overlays", "summary.json"]
    rows = run.areas()
    assert [int(row["pixels"]) for row in rows] == np.bincount(TRUTH.ravel()).tolist()
    assert [float(row["center_0"]) for row in rows] == [30, 120, 220]
    assert float(rows[1]["share"]) == pytest.approx((TRUTH == 1).mean(), abs=1e-6)
    drawn = np.array(Image.open("out/overlays/scan.png"))
    darkest = 0.6 * np.frombuffer(bytes.fromhex(rows[0]["color"][1:]), np.uint8)
    assert abs(drawn[TRUTH == 0] - darkest).max() < 1
    assert len(np.unique(drawn.reshape(-1, 3), axis=0)) == 3


def test_one_image_needs_no_pyspark(command):
    save("scan.png")
    script = "import sys; sys.modules['pyspark'] = None; from spark_fcm.cli.main import main; "
    script += "sys.exit(main('segment scan.png --k 3 --shared --output out'.split()))"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert Path("out/model").is_dir()


def test_a_nifti_result_keeps_its_geometry(command):
    turned = np.array([[0, -2, 0, 90], [1.5, 0, 0, -126], [0, 0, 3, -72], [0, 0, 0, 1]])
    source = nibabel.Nifti1Image(VOLUME * 700.5 + 100, None, dtype=np.int16)
    source.set_qform(turned, "scanner")
    source.set_sform(turned + np.eye(4, k=3) * 5, "mni")
    source.header.set_xyzt_units("mm")
    source.to_filename("head.nii.gz")
    run = command("head.nii.gz --k 3 --memberships --output out").succeeds()
    labels, shares = (nibabel.load(f"out/{kind}/head.nii.gz") for kind in ("labels", "memberships"))
    np.testing.assert_array_equal(labels.dataobj, VOLUME)
    np.testing.assert_allclose(shares.dataobj, np.eye(3)[VOLUME], atol=1e-6)
    for result in (labels, shares):
        np.testing.assert_allclose(result.get_qform(), turned, atol=1e-5)
        np.testing.assert_allclose(result.get_sform(), source.get_sform())
        assert (result.header["qform_code"], result.header["sform_code"]) == (1, 4)
        assert result.header.get_zooms()[:3] == (1.5, 2, 3)
    assert (float(run.areas()[2]["area"]), run.areas()[2]["unit"]) == (
        9 * (VOLUME == 2).sum(),
        "mm^3",
    )
    assert Image.open("out/overlays/head.png").size == (3 * 10, 3 * 40)

    nibabel.Nifti1Image(np.ones(VOLUME.shape), np.eye(4)).to_filename("mask.nii")
    assert "another affine" in command("head.nii.gz --k 3 --mask mask.nii --output masked").err


def test_a_stack_and_an_array_get_results_of_their_own_kind(command):
    tifffile.imwrite("stack.tif", VOLUME.astype(np.uint16) * 300)
    np.save("array.npy", np.stack([TRUTH / 2] * 5))
    command("stack.tif --k 3 --memberships --output a").succeeds()
    np.testing.assert_array_equal(tifffile.imread("a/labels/stack.tif"), VOLUME)
    np.testing.assert_array_equal(tifffile.imread("a/memberships/stack.tif").argmax(1), VOLUME)
    assert "--channel-axis" in command("array.npy --k 3 --output b").err
    command("array.npy --k 3 --channel-axis 0 --memberships --output b").succeeds()
    np.testing.assert_array_equal(np.load("b/labels/array.npy"), TRUTH)
    np.testing.assert_array_equal(np.load("b/memberships/array.npy").argmax(-1), TRUTH)


@pytest.mark.parametrize("mask", ["masks/scan.png", "masks"])
def test_masked_pixels_have_no_class(command, mask):
    save("scan.png")
    save("masks/scan.png", TRUTH > 0)
    run = command(f"scan.png --k 2 --mask {mask} --output out").succeeds()
    np.testing.assert_array_equal(run.labels("scan.png"), np.array([255, 0, 1])[TRUTH])


def test_a_saved_model_numbers_a_new_image_as_the_first(command):
    save("first.png")
    save("bright.png", np.maximum(IMAGE, 125))
    command("first.png --k 3 --shared --output out").succeeds()
    run = command("bright.png --model out/model --output out --overwrite").succeeds()
    np.testing.assert_array_equal(run.labels("bright.png"), np.maximum(TRUTH, 1))
    assert os.listdir("out/labels") == ["bright.png"]
    assert (
        "k is 4, but the model has 3" in command("first.png --model out/model --k 4 --output b").err
    )


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("scan.png", 2, "needs --k"),
        ("scan.png --k 4", 3, "scan.png: The image has only 3 distinct values"),
        ("scan.png --k 3 --max-pixels 1000", 3, "raise --max-pixels"),
        ("scan.png --k 3 --strength 2", 2, "strength has no effect"),
        ("scan.png --shared --model m", 2, "Give only one"),
        ("scan.png --model m", 3, "no saved spark_fcm model"),
        ("scan.png --k 3 --mask none.png", 3, "no file or folder none.png"),
        ("*.jpg --k 3", 3, "has no PNG"),
        ("cut.png --k 3", 3, "cut.png: The file cannot be read"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(command, words, code, message):
    save("scan.png")
    Path("cut.png").write_bytes(Path("scan.png").read_bytes()[:60])
    run = command(f"{words} --output out")
    assert (run.code, message in run.err) == (code, True), run.err
    assert not Path("out").exists()


def test_only_earlier_results_are_ever_replaced(command):
    save("scan.png")
    command("scan.png --k 3 --memberships --output out").succeeds()
    assert "Add --overwrite" in command("scan.png --k 2 --output out").err
    assert command("scan.png --k 4 --output out --overwrite").code == 3
    assert "holds the input" in command("out/labels/scan.png --k 2 --output out --overwrite").err
    save("out/labels/drawn by hand.png")
    run = command("scan.png --k 2 --output out --overwrite")
    assert "drawn by hand.png was not written" in run.err
    np.testing.assert_array_equal(run.labels("scan.png"), TRUTH)
    os.remove("out/labels/drawn by hand.png")
    assert (
        command("scan.png --k 2 --output out --overwrite").succeeds().labels("scan.png").max() == 1
    )
    assert not Path("out/memberships").exists()


def test_results_inside_the_input_are_not_read_again(command):
    save("scan.png")
    for output in ("first", ".", "second"):
        summary = command(f". --k 3 --output {output}").succeeds().summary(output)
        assert (summary["images"], summary["warnings"]) == (1, [])


def test_a_file_name_stays_text_in_the_table(command):
    save("=1+2,é.png")
    assert command("=1+2,é.png --k 3 --output out").succeeds().areas()[0]["image"] == "'=1+2,é.png"


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("in", ["[1].png", "a.PNG", "x/a.png", "x/y/b.nii.gz"]),
        ("in/[1].png", ["[1].png"]),
        ("in/*.png", ["[1].png"]),
        ("in/**/*.png", ["[1].png", "x/a.png"]),
        ("i?/x", ["in/x/a.png", "in/x/y/b.nii.gz"]),
    ],
)
def test_which_files_a_location_means(tmp_path, location, expected):
    for name in ("[1].png", "a.PNG", "._a.png", "notes.txt", "x/a.png", "x/y/b.nii.gz"):
        save(tmp_path / "in" / name)
    (tmp_path / "in/x/loop").symlink_to(tmp_path / "in")
    assert [source.name for source in Listing.of(f"{tmp_path}/{location}").sources] == expected


def test_no_two_inputs_share_the_name_of_a_result(tmp_path):
    for name in ("a.png", "a.jpg", "A.tif", "a.jpg.png", "b.png", "x/b.png"):
        save(tmp_path / name)
    outputs = [source.output for source in Listing.of(str(tmp_path)).sources]
    assert outputs == ["A.tif", "a.jpg", "a.jpg~2", "a.png", "b", "x/b"]


def test_a_flat_nifti_and_an_image_with_nothing_inside(command):
    nibabel.Nifti1Image(IMAGE, np.diag([2, 3, 1, 1])).to_filename("slice.nii")
    run = command("slice.nii --k 3 --shared --memberships --output out").succeeds()
    np.testing.assert_array_equal(nibabel.load("out/labels/slice.nii.gz").dataobj, TRUTH)
    assert nibabel.load("out/memberships/slice.nii.gz").shape == (*TRUTH.shape, 1, 3)
    assert (float(run.areas()[1]["area"]), run.areas()[1]["unit"]) == (
        6 * (TRUTH == 1).sum(),
        "mm^2",
    )
    save("clear.png", np.dstack([IMAGE, 0 * IMAGE]))
    run = command("clear.png --model out/model --output clear").succeeds()
    assert (run.labels("clear.png", "clear") == 255).all()
