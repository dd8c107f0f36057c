import gzip
import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from pyarrow import fs

from spark_fcm import DataError
from spark_fcm.image.formats import open_picture
from spark_fcm.image.places import Place

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (12, 20), np.uint8)
COLOUR = RNG.integers(0, 256, (12, 20, 3), np.uint8)
DEEP = RNG.integers(0, 2**16, (5, 12, 20, 3), np.uint16)
PALETTE = RNG.integers(0, 256, (256, 3), np.uint8)
SHOWN = GREY > 60
ALPHA = (SHOWN * 200).astype(np.uint8)


@pytest.fixture(params=["local", "remote"])
def read(request, tmp_path):
    """Decodes bytes. A file at a URI comes as one of Arrow's streams."""

    def read(data, channel_axis="auto", max_pixels=10**6):
        (tmp_path / "image").write_bytes(data)
        place = Place.of(str(tmp_path / "image"))
        if request.param == "remote":
            place = Place(fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()), "image")
        with open_picture(place, channel_axis, max_pixels) as picture:
            pixels = picture.decode()
        assert (picture.bands, picture.dtype) == (pixels.bands, pixels.values.dtype)
        assert sorted(picture.space) == sorted(pixels.space)
        return pixels

    return read


def saved(save, *args, **options):
    buffer = io.BytesIO()
    save(buffer, *args, **options)
    return buffer.getvalue()


def pillow(array, format="PNG", **options):
    image = array if isinstance(array, Image.Image) else Image.fromarray(array)
    return saved(image.save, format, **options)


def tiff(array, **options):
    return saved(tifffile.imwrite, array, **options)


def paletted():
    image = Image.fromarray(GREY)
    image.putpalette(PALETTE.tobytes())
    return image


def page_by_page(buffer, pages):
    with tifffile.TiffWriter(buffer) as writer:
        for page in pages:
            writer.write(page)


def nifti(array, kind=nibabel.Nifti1Image):
    return kind(array, np.eye(4)).to_bytes()


STACK = DEEP[..., 0]
PAGES = {"save_all": True, "append_images": [Image.fromarray(page) for page in STACK[1:]]}
FILES = {
    "grey PNG": (pillow(GREY), GREY),
    "colour PNG": (pillow(COLOUR), COLOUR),
    "1-bit PNG": (pillow(SHOWN), SHOWN * 255),
    "16-bit PNG": (pillow(STACK[0]), STACK[0]),
    "16-bit colour PNG": (imagecodecs.png_encode(DEEP[0]), DEEP[0]),
    "palette PNG": (pillow(paletted()), PALETTE[GREY]),
    "palette TIFF": (pillow(paletted(), "TIFF"), PALETTE[GREY]),
    "LZW TIFF": (pillow(COLOUR, "TIFF", compression="tiff_lzw"), COLOUR),
    "CMYK TIFF": (pillow(Image.fromarray(COLOUR).convert("CMYK"), "TIFF"), COLOUR),
    "inverted TIFF": (tiff(GREY, photometric="miniswhite"), 255 - GREY),
    "big-endian TIFF": (tiff(STACK[0], byteorder=">", bigtiff=True), STACK[0]),
    "float TIFF": (tiff(GREY / 7), GREY / 7),
    "planar TIFF": (tiff(COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig=2), COLOUR),
    "stack": (tiff(STACK), STACK),
    "colour stack": (tiff(DEEP), DEEP),
    "Pillow's stack": (pillow(STACK[0], "TIFF", **PAGES), STACK),
    "stack saved by page": (saved(page_by_page, STACK), STACK),
    "hyperstack": (tiff(DEEP.transpose(0, 3, 1, 2), imagej=True, metadata={"axes": "ZCYX"}), DEEP),
    "NIfTI": (nifti(STACK), STACK),
    "zipped NIfTI-2 with bands": (gzip.compress(nifti(DEEP, nibabel.Nifti2Image)), DEEP),
    "npy": (saved(np.save, np.asfortranarray(COLOUR)), COLOUR),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_gives_its_values(read, kind):
    data, expected = FILES[kind]
    pixels = read(data)
    assert pixels.inside is None
    np.testing.assert_array_equal(pixels.values.squeeze(), expected)
    assert pixels.bands == (3 if expected.shape[-1] == 3 else 1)


@pytest.mark.parametrize(
    ("data", "inside"),
    [
        (pillow(np.dstack([COLOUR, ALPHA])), SHOWN),
        (pillow(np.dstack([GREY, ALPHA])), SHOWN),
        (pillow(np.dstack([COLOUR, ALPHA]), "TIFF"), SHOWN),
        (imagecodecs.png_encode(np.dstack([STACK[0], ALPHA])), SHOWN),
        (pillow(paletted(), transparency=bytes(61)), SHOWN),
        (pillow(GREY, transparency=int(GREY[0, 0])), GREY[0, 0] != GREY),
        (pillow(STACK[0], transparency=int(STACK[0, 0, 0])), STACK[0] != STACK[0, 0, 0]),
        (tiff(np.where(SHOWN, 1, -9999), extratags=[(42113, "s", 0, "-9999")]), SHOWN),
    ],
    ids=["RGBA", "LA", "TIFF", "16-bit LA", "palette", "key", "16-bit key", "no data"],
)
def test_transparent_pixels_are_outside(read, data, inside):
    np.testing.assert_array_equal(read(data).inside, inside)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_turned_as_a_viewer_turns_it(read, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    for format in ("JPEG", "PNG"):
        data = pillow(COLOUR, format, exif=exif)
        shown = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
        np.testing.assert_array_equal(read(data).values, shown)
    tagged = tiff(COLOUR, extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(read(tagged).values, shown)


def test_nifti_values_are_scaled(tmp_path):
    values = np.linspace(-3, 900, STACK.size).reshape(STACK.shape)
    nibabel.Nifti1Image(values, np.eye(4), dtype=np.uint8).to_filename(tmp_path / "a.nii")
    with open_picture(Place.of(str(tmp_path / "a.nii")), "auto", 10**6) as picture:
        np.testing.assert_allclose(picture.decode().values[..., 0], values, atol=2)


@pytest.mark.parametrize("save", [tifffile.imwrite, np.save])
def test_bands_that_could_be_slices_need_an_axis(read, save):
    data = saved(save, STACK.transpose(1, 2, 0))
    with pytest.raises(DataError, match=r"ambiguous\. Set channel_axis"):
        read(data)
    assert read(data, -1).bands == 5
    assert read(data, None).space == (12, 20, 5)


@pytest.mark.parametrize("kind", [*FILES, "JPEG"])
def test_half_a_file_is_refused(read, kind):
    data = pillow(np.tile(COLOUR, (4, 4, 1)), "JPEG") if kind == "JPEG" else FILES[kind][0]
    with pytest.raises(DataError):
        read(data[: len(data) // 2])


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_an_npy_file_never_runs(read, tmp_path):
    with pytest.raises(DataError, match="holds object"):
        read(saved(np.save, np.full((2, 2), Trap(tmp_path / "ran"))))
    assert not (tmp_path / "ran").exists()


def test_a_huge_image_is_refused_on_its_header(read):
    """None of these has its pixels, so a decoder would fail with another message."""
    header = b"IHDR" + struct.pack(">II", 60_000, 50_000) + pillow(GREY)[24:29]
    png = pillow(GREY)[:12] + header + struct.pack(">I", zlib.crc32(header)) + pillow(GREY)[33:]
    shape = {"descr": "|u1", "fortran_order": False, "shape": (50_000, 60_000)}
    volume = nibabel.Nifti1Header()
    volume.set_data_shape((2000, 2000, 2000))
    npy = saved(np.lib.format.write_array_header_1_0, shape)
    for data in (png, npy, gzip.compress(volume.binaryblock + bytes(4))):
        with pytest.raises(DataError, match="more than the limit of 1,000,000"):
            read(data)


@pytest.mark.parametrize(("kind", "count"), [("grey PNG", 240), ("stack", 1200), ("NIfTI", 1200)])
def test_the_limit_counts_every_slice(read, kind, count):
    read(FILES[kind][0], max_pixels=count)
    with pytest.raises(DataError, match="limit"):
        read(FILES[kind][0], max_pixels=count - 1)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"<html>Not found</html>", "is not PNG, JPEG, TIFF, NIfTI or .npy"),
        (gzip.compress(b"a,b\n1,2\n"), "not NIfTI"),
        (saved(page_by_page, [GREY, GREY.T]), "pages differ"),
        (tiff(np.stack([STACK, STACK]), metadata={"axes": "TZYX"}), "each time point"),
    ],
    ids=["empty", "text", "zipped text", "unequal pages", "4-D"],
)
def test_a_refusal_names_its_cause(read, data, message):
    with pytest.raises(DataError, match=message):
        read(data)
