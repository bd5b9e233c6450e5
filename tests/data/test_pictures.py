import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from PIL import ExifTags, Image

from hwmwc.data.pictures import fitted, read_picture

GREY = np.random.default_rng(0).permutation(np.arange(288) % 256).astype(np.uint8).reshape(24, 12)
WIDE = GREY.astype(np.uint16)


def saved(image, format, **options):
    file = BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def pgm(maxval, pixels):
    return b"P5 12 24 %d\n" % maxval + np.rint(pixels).astype(">u2").tobytes()


def in_mode(mode):
    return Image.fromarray(GREY).convert(mode)


def with_reversed_palette():
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    return image


def read(content, shape=None, bits=8):
    def fit(picture):
        pixels = picture.pixels()
        assert pixels.shape == picture.shape
        return fitted(pixels, shape or picture.shape, bits)

    return read_picture(BytesIO(content), "a.png", fit)


LOSSLESS = {
    **{name: saved(GREY, name) for name in ("PNG", "PPM", "BMP", "TIFF", "GIF", "TGA", "JPEG2000")},
    "WebP": saved(GREY, "WEBP", lossless=True),
    **{mode: saved(in_mode(mode), "PNG") for mode in ("RGB", "RGBA", "LA")},
    **{f"TIFF {mode}": saved(in_mode(mode), "TIFF") for mode in ("CMYK", "I", "F")},
    "palette": saved(with_reversed_palette(), "PNG"),
    "plain PGM": b"P2\n# note\n12 24\n255\n" + " ".join(map(str, GREY.ravel())).encode() + b"\n",
    "16-bit PNG": saved(WIDE * 257, "PNG"),
    "16-bit PNG, shifted": saved(WIDE << 8, "PNG"),
    "16-bit TIFF, big-endian": saved((WIDE * 257).astype(">u2"), "TIFF"),
    "32-bit TIFF": saved((WIDE * 257).astype(np.int32), "TIFF"),
    "float TIFF": saved((GREY / 255).astype(np.float32), "TIFF"),
    **{f"PGM to {top}": pgm(top, GREY * (top / 255)) for top in (510, 1023, 4095, 65535)},
    "PGM to 4095, shifted": pgm(4095, WIDE << 4),
}


@pytest.mark.parametrize("form", LOSSLESS)
def test_lossless_forms_give_the_same_pixels_at_any_size(form):
    np.testing.assert_array_equal(read(LOSSLESS[form]), GREY)
    for shape, bits in (((7, 5), 8), ((30, 30), 8), ((24, 12), 4)):
        expected = read(LOSSLESS["PNG"], shape, bits)
        np.testing.assert_array_equal(read(LOSSLESS[form], shape, bits), expected)


def test_a_jpeg_and_its_png_copy_reduce_alike():
    photo = saved(Image.merge("RGB", [in_mode("L")] * 3).resize((640, 480)), "JPEG")
    copy = saved(Image.open(BytesIO(photo)), "PNG")
    np.testing.assert_array_equal(read(photo, (30, 40)), read(copy, (30, 40)))


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP", "JPEG"])
@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_undone(format, orientation, turns):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = saved(np.rot90(GREY, turns), format, exif=exif, lossless=True, quality=100)
    np.testing.assert_allclose(read(content), GREY, atol=2 if format == "JPEG" else 0)


@pytest.mark.parametrize("format", ["PNG", "PPM", "TIFF", "BMP"])
def test_one_bit_images_are_black_and_white(format):
    np.testing.assert_array_equal(read(saved(GREY > 99, format)), (GREY > 99) * 255)


def test_transparency_shows_a_white_page():
    black_ink = np.dstack([0 * GREY] * 3 + [255 - GREY])
    np.testing.assert_array_equal(read(saved(black_ink, "PNG")), GREY)
    for pixels, clear in ((GREY, 7), (WIDE * 257, 7 * 257)):
        keyed = read(saved(pixels, "PNG", transparency=clear))
        np.testing.assert_array_equal(keyed, np.where(GREY == 7, 255, GREY))


def test_depths_map_white_to_white():
    np.testing.assert_array_equal(read(LOSSLESS["PNG"], bits=16), WIDE * 257)
    np.testing.assert_array_equal(read(LOSSLESS["PNG"], bits=5), GREY >> 3)
    twelve = read(LOSSLESS["PNG"], bits=12)
    assert twelve.max() == 4095
    np.testing.assert_array_equal(twelve >> 4, GREY)
    np.testing.assert_array_equal(read(pgm(4095, WIDE * 16 + 3), bits=12), WIDE * 16 + 3)


def test_resizing_takes_the_mean_of_the_whole_picture():
    np.testing.assert_array_equal(
        fitted(np.kron(GREY, np.ones((2, 3), np.uint8)), (24, 12), 8), GREY
    )
    assert fitted(np.array([[0, 100], [100, 200]], np.uint8), (1, 1), 8) == 100


def huge_png():
    header = b"IHDR" + struct.pack(">II5B", 60_000, 60_000, 8, 0, 0, 0, 0)
    whole = LOSSLESS["PNG"]
    return whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"just text", "not an image"),
        (LOSSLESS["PNG"][:150], "damaged image"),
        (LOSSLESS["PPM"][:150], "damaged image"),
        (saved(GREY, "JPEG")[:-100], "damaged image"),
        (huge_png(), "over the limit of 210,000,000 pixels"),
        (saved(WIDE, "PNG"), "reach only 255"),
        (saved(GREY.astype(np.float32) - 9, "TIFF"), "run from -9"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(content, cause):
    with pytest.raises(ValueError, match=f"^a.png: .*{cause}"):
        read(content)
