"""One image file as grey pixels, and the rules that bring those to another depth and size."""

import math
from collections.abc import Callable
from pathlib import PurePath
from typing import IO, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

Shape = tuple[int, int]
Result = TypeVar("Result")

# Left out on purpose: EPS, which Pillow would hand to Ghostscript.
FORMATS = ("PNG", "JPEG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000", "PCX", "TGA")
_READ = "png apng jpg jpeg jpe jfif mpo pgm pbm ppm pnm pfm bmp gif tif tiff webp avif jp2 pcx tga"
_NOT_READ = "heic heif jxl dng cr2 cr3 nef arw dcm psd svg"
SUFFIXES = tuple(f".{suffix}" for suffix in f"{_READ} {_NOT_READ}".split())

# A file that leaves this many top bits unused most likely holds the model's own pixel values.
_SUSPECT_SURPLUS = 3

MAX_FILE_PIXELS = 210_000_000
# Pillow's own limit would turn away photos from 200-megapixel phones.
Image.MAX_IMAGE_PIXELS = MAX_FILE_PIXELS


class UnsuitableError(ValueError):
    """An image is sound, but not one that the model can take."""


def size_text(shape: tuple[int, ...]) -> str:
    return f"{shape[0]}x{shape[1]}"


def is_picture(file: IO[bytes]) -> bool:
    """Whether Pillow takes the file for an image, whole or damaged."""
    try:
        Image.open(file, formats=FORMATS)
    except Exception as error:
        return not isinstance(error, UnidentifiedImageError)
    return True


class Picture:
    """An opened image and its `shape`, (rows, columns) once upright."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        if image.format == "PNG":
            image.load()  # Its metadata may follow its pixels.
        # Asking for EXIF takes a tenth of the time of a small file, so only when there may be some.
        tagged = image.info or image.format == "TIFF"
        self._orientation = image.getexif().get(ExifTags.Base.Orientation, 1) if tagged else 1
        # Pillow reports a TIFF's size already turned.
        on_its_side = self._orientation in (5, 6, 7, 8) and image.format != "TIFF"
        self.shape: Shape = image.size if on_its_side else image.size[::-1]

    def pixels(self) -> NDArray:
        """Upright and grey: uint8, or uint16 where eight bits would lose something."""
        image = self._image
        if self._orientation != 1:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode[0] in "IF":
            pixels = _deep_pixels(image)
            return pixels if (pixels % 257).any() else (pixels >> 8).astype(np.uint8)
        return _grey_pixels(image)


def read_picture(file: IO[bytes], source: str, read: Callable[[Picture], Result]) -> Result:
    """`read` of the file's picture. Any failure becomes a ValueError that names `source`."""
    try:
        image = Image.open(file, formats=FORMATS)
        if math.prod(image.size) > MAX_FILE_PIXELS:
            raise Image.DecompressionBombError
        return read(Picture(image))
    except Image.DecompressionBombError:
        raise ValueError(f"{source}: over the limit of {MAX_FILE_PIXELS:,} pixels") from None
    except UnidentifiedImageError:
        suffix = PurePath(source).suffix[1:].lower()
        if suffix in _NOT_READ.split():
            cause = f"{suffix.upper()} images cannot be read; export it as JPEG or PNG"
        else:
            cause = "not an image in a known format" if file.seek(0, 2) else "the file is empty"
        raise ValueError(f"{source}: {cause}") from None
    except UnsuitableError as error:
        raise ValueError(f"{source}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
        raise ValueError(f"{source}: damaged image: {error}") from error


def _grey_pixels(image: Image.Image) -> NDArray[np.uint8]:
    """The luma of an image of 8-bit channels, as it looks on a white page."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    grey = image if image.mode == "L" else image.convert("L")
    return np.ndarray(grey.size[::-1], np.uint8, grey.tobytes())


def _deep_pixels(image: Image.Image) -> NDArray[np.uint16]:
    """A grey image of more than 8 bits, with white at 65,535."""
    values = np.asarray(image)
    tags = getattr(image, "tag_v2", {})
    if image.mode == "F":
        white = 1 if values.max() <= 1 else 255
    elif tags.get(ExifTags.Base.BitsPerSample) == (12,):
        white = 4095
    elif tags.get(ExifTags.Base.BitsPerSample) == (32,) and values.max() <= 255:
        white = 255
    else:
        white = 65535  # Pillow has already stretched a PGM's maxval to this.
    if not (values.min() >= 0 and values.max() <= white):
        raise UnsuitableError(
            f"its pixels run from {values.min()} to {values.max()}, not 0 to {white}"
        )
    if "transparency" in image.info:
        values = np.where(values == image.info["transparency"], white, values)
    return (values if white == 65535 else np.rint(values * (65535 / white))).astype(np.uint16)


def depth(pixels: NDArray) -> int:
    return 8 * pixels.itemsize


def resized(pixels: NDArray, shape: Shape) -> NDArray:
    """The whole picture stretched to `shape`, each new pixel the mean of those that it covers."""
    if pixels.shape == shape:
        return pixels
    return np.asarray(Image.fromarray(pixels).resize(shape[::-1], Image.Resampling.BOX))


def fitted(pixels: NDArray, shape: Shape, bits: int) -> NDArray:
    """`pixels` at another size and depth: low bits are dropped, or white is stretched to white."""
    surplus = depth(pixels) - bits
    # Resizing rounds, so it happens at the lesser depth: a picture's deeper copies round alike.
    if surplus > 0:
        if surplus >= _SUSPECT_SURPLUS and 0 < pixels.max() < 1 << bits:
            raise UnsuitableError(
                f"its {depth(pixels)}-bit pixels reach only {pixels.max()}, and would be nearly "
                f"black at the model's {bits} bits; stretch them to the file's full range, or "
                "give them as they are in an .npz"
            )
        return resized((pixels >> surplus).astype(np.uint8 if bits <= 8 else np.uint16), shape)
    pixels = resized(pixels, shape)
    if surplus < 0:
        return np.rint(pixels * (((1 << bits) - 1) / 255)).astype(np.uint16)
    return pixels
