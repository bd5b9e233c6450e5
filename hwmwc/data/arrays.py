"""Images stored as one array, in NumPy or IDX files, read a batch at a time."""

import gzip
import math
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hwmwc.data.labels import checked_labels
from hwmwc.data.listing import damage_named
from hwmwc.model.trained import Model

MAX_LOADED_BYTES = 4 << 30

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_GZIP_MAGIC = b"\x1f\x8b"


def check_loaded_size(source: object, size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise ValueError(
            f"{source}: needs {size / 2**30:,.1f} GiB in memory at once and the limit is "
            f"{MAX_LOADED_BYTES >> 30} GiB; use fewer or smaller images"
        )


def _is_idx(head: bytes) -> bool:
    # A JPEG 2000 file also starts with two zeros, but no IDX type follows them.
    return len(head) >= 4 and head[:2] == b"\0\0" and head[2] in _IDX_TYPES and 1 <= head[3] <= 4


def is_array_file(head: bytes) -> bool:
    return head.startswith((npy.MAGIC_PREFIX, _GZIP_MAGIC)) or _is_idx(head)


def _open_plain_or_gzip(path: Path) -> Any:
    with path.open("rb") as file:
        is_gzip = file.read(2) == _GZIP_MAGIC
    return gzip.open(path) if is_gzip else path.open("rb")


class StoredArray:
    """An array in a .npy or IDX stream. Both are a header, then the values."""

    def __init__(self, source: object, open_stream: Callable[[], IO[bytes]]) -> None:
        self.source = source
        self._open_stream = open_stream
        with self._values():
            if self.dtype.hasobject:
                raise ValueError(
                    f"{source}: holds Python objects, which need pickle; save plain arrays: "
                    "np.stack(images), and labels.astype(str)"
                )

    @contextmanager
    def _values(self) -> Iterator[IO[bytes]]:
        with damage_named(self.source), self._open_stream() as stream:
            head = stream.read(4)
            try:
                if _is_idx(head):
                    self.shape = struct.unpack(f">{head[3]}I", stream.read(4 * head[3]))
                    self._by_columns, self.dtype = False, np.dtype(_IDX_TYPES[head[2]])
                else:
                    stream.seek(0)
                    old = npy.read_magic(stream) == (1, 0)
                    read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                    self.shape, self._by_columns, self.dtype = read(stream)
            except (ValueError, struct.error, TokenError, SyntaxError):
                raise ValueError(
                    f"{self.source}: not an IDX or NumPy array; if it is a tar file, unpack it"
                ) from None
            if min(self.shape, default=0) < 1:
                raise ValueError(f"{self.source}: holds no images or labels: shape {self.shape}")
            yield stream

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def _read(self, stream: IO[bytes], count: int) -> NDArray:
        shape = (count, *self.shape[1:])
        size = math.prod(shape) * self.dtype.itemsize
        check_loaded_size(self.source, size)
        if len(data := stream.read(size)) < size:
            raise ValueError(f"{self.source}: is cut short of its {self.shape[0]:,} entries")
        values = np.frombuffer(data, self.dtype).reshape(shape, order="CF"[self._by_columns])  # type: ignore[call-overload]
        return values.astype(self.dtype.newbyteorder("="), order="C", copy=False)

    def batches(self, size: int) -> Iterator[NDArray]:
        count = self.shape[0]
        # Stored by columns, no entry is complete until the end.
        step = count if self._by_columns else size
        with self._values() as stream:
            for start in range(0, count, step):
                values = self._read(stream, min(step, count - start))
                yield from np.split(values, range(size, len(values), size))
            # Reading past the end is also what makes gzip check its CRC.
            if stream.read(1):
                raise ValueError(f"{self.source}: goes on past its {count:,} entries")

    def whole(self) -> NDArray:
        [values] = self.batches(self.shape[0])
        return values


@dataclass(frozen=True)
class ImageArray:
    """Images in any shape and range that `hwmwc.model.intake` takes. They are never resized."""

    path: Path
    stored: StoredArray
    find_labels: Callable[[], StoredArray]

    def __len__(self) -> int:
        return self.stored.shape[0]

    def sources(self) -> Iterator[str]:
        return (f"{self.path}[{index}]" for index in range(len(self)))

    def labels(self) -> NDArray:
        stored = self.find_labels()
        if stored.shape not in ((len(self),), (len(self), 1)):
            raise ValueError(
                f"{stored.source}: needs one label for each of {len(self):,} images, "
                f"not labels of shape {list(stored.shape)}"
            )
        return checked_labels(stored.whole().ravel(), stored.source)

    def pixels(self, model: Model, batch_size: int) -> Iterator[NDArray]:
        for images in self.stored.batches(batch_size):
            try:
                yield from model.intake.pixels(images, model.design.image_shape)
            except ValueError as error:
                raise ValueError(f"{self.path}: {error}") from error


def open_npz(path: Path, archive: zipfile.ZipFile) -> ImageArray:
    def member(key: str) -> StoredArray:
        names = archive.namelist()
        if f"{key}.npy" not in names:
            found = ", ".join(name.removesuffix(".npy") for name in names[:8])
            raise ValueError(
                f"{path}: has no array named {key}, only {found}; "
                "save it with np.savez(path, images=..., labels=...)"
            )
        return StoredArray(path, lambda: archive.open(f"{key}.npy"))

    return ImageArray(path, member("images"), lambda: member("labels"))


def open_array_file(path: Path) -> ImageArray:
    """An IDX or .npy file, plain or gzipped, whose labels are in a file named after it."""

    def find_labels() -> StoredArray:
        name = re.sub("(?i)(images)(?!.*images)", "labels", path.name.removesuffix(".gz"))
        name = name.replace("idx3", "idx1")
        for beside in sorted(path.parent.iterdir()):
            if "labels" in name and beside.name.lower().removesuffix(".gz") == name.lower():
                return StoredArray(beside, lambda: _open_plain_or_gzip(beside))  # noqa: B023
        wanted = name if "labels" in name else 'a file with "labels" in place of "images"'
        raise ValueError(f"{path}: has no labels; they belong beside it in {wanted}")

    stored = StoredArray(path, lambda: _open_plain_or_gzip(path))
    if len(stored.shape) == 1:
        raise ValueError(f"{path}: holds labels, not images; name the images file beside it")
    return ImageArray(path, stored, find_labels)
