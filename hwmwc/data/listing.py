"""Finding the image files in a folder or a zip, in natural order and without the clutter."""

import os
import re
import unicodedata
import warnings
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO

from hwmwc.data.pictures import SUFFIXES, is_picture

MAX_ARCHIVE_BYTES = 32 << 30
MAX_MEMBER_BYTES = 1 << 30

_SMALL_FILE_BYTES = 1 << 16
_PACKED_NAMES = 1024
_SYSTEM_NAMES = {"__macosx", "__pycache__", "@eadir", "thumbs.db", "ehthumbs.db", "icon\r"}
_DOCUMENT_NAMES = ("readme", "license", "licence", "copying")
_DOCUMENT_SUFFIXES = {
    f".{suffix}"
    for suffix in "txt md rst pdf html csv tsv json xml toml yaml yml ini log xmp aae mwc".split()
}
_DIGITS = re.compile(r"[0-9]+")


def natural_key(name: str) -> str:
    """Orders "s2" before "s10", and alike however a file system spells accents."""
    spelt = unicodedata.normalize("NFD", name)
    numbered = _DIGITS.sub(lambda digits: digits[0].zfill(20), spelt.casefold())
    return numbered.replace("/", "\1") + "\0" + spelt


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


@contextmanager
def damage_named(source: object) -> Iterator[None]:
    """Name the file in whatever a damaged or unsupported archive raises."""
    try:
        yield
    except Exception as error:  # Each kind of compression has exceptions of its own.
        if type(error) in (ValueError, MemoryError) or getattr(error, "filename", None):
            raise
        raise ValueError(f"{source}: cannot unpack: {error}") from error


def open_zip(path: Path) -> zipfile.ZipFile:
    with damage_named(path):
        try:
            # macOS writes UTF-8 names without marking them so.
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(path)
    members = archive.infolist()
    if any(member.flag_bits & 1 for member in members):
        raise ValueError(f"{path}: has a password; unpack it first")
    if (size := sum(member.file_size for member in members)) > MAX_ARCHIVE_BYTES:
        raise ValueError(
            f"{path}: unpacks to {size >> 30:,} GiB and the limit is {MAX_ARCHIVE_BYTES >> 30} GiB"
        )
    return archive


class Listing(ABC):
    """Image files, each known by its `/`-separated name below `path`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._prefix = "" if path == Path() else os.path.join(path, "")
        self._ignored: list[str] = []
        # Compressed, a name takes a few bytes, so that memory hardly grows with the files.
        self._packs: list[bytes] = []
        self._count, names = 0, self._find()
        while pack := list(islice(names, _PACKED_NAMES)):
            self._packs.append(zlib.compress(os.fsencode("\0".join(pack)), 1))
            self._count += len(pack)
        if not len(self):
            raise ValueError(f"{path}: holds no images")
        if self._ignored:
            others = f", or in {len(self._ignored) - 1:,} more" if self._ignored[1:] else ""
            warnings.warn(f"found no image in {self._ignored[0]}{others}", stacklevel=1)

    @abstractmethod
    def _find(self) -> Iterator[str]: ...

    @abstractmethod
    def open(self, name: str) -> IO[bytes]: ...

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        for pack in self._packs:
            yield from os.fsdecode(zlib.decompress(pack)).split("\0")

    def source(self, name: str) -> str:
        return self._prefix + name

    def _is_image(self, name: str) -> bool:
        """Whether the file is meant as an image. If it is damaged, reading it will say so."""
        if name.lower().endswith(SUFFIXES):
            return True
        stem, suffix = os.path.splitext(name.rpartition("/")[2].lower())
        if suffix in _DOCUMENT_SUFFIXES:
            return False
        with self.open(name) as file:
            is_binary = b"\0" in file.read(1024)
            if (is_binary and not suffix and stem not in _DOCUMENT_NAMES) or is_picture(file):
                return True
        if not stem.startswith(_DOCUMENT_NAMES):
            self._ignored.append(self.source(name))
        return False


class LooseFile(Listing):
    def _find(self) -> Iterator[str]:
        yield self.path.name

    def open(self, name: str) -> IO[bytes]:
        return self.path.open("rb")

    def source(self, name: str) -> str:
        return str(self.path)


class Folder(Listing):
    def _find(self, below: str = "", above: tuple[Path, ...] = ()) -> Iterator[str]:
        folder = self.path / below
        if folder.resolve() in above:
            raise ValueError(f"{folder}: is a link to a folder that holds it")
        with os.scandir(folder) as entries:
            names = [
                entry.name + "/" * entry.is_dir()
                for entry in entries
                # A broken link stays in, to be reported; a pipe or a device does not.
                if (entry.is_file() or entry.is_dir() or entry.is_symlink())
                and not _is_hidden(entry.name)
            ]
        names.sort(key=natural_key)
        if below and not names:
            self._ignored.append(str(folder))
        for name in names:
            if name.endswith("/"):
                yield from self._find(below + name, (*above, folder.resolve()))
            elif self._is_image(below + name):
                yield below + name

    def open(self, name: str) -> IO[bytes]:
        # Pillow's many small reads and seeks are far quicker in memory.
        with open(self.source(name), "rb", buffering=0) as file:
            head = file.read(_SMALL_FILE_BYTES)
            is_whole = not file.read(1)
        return BytesIO(head) if is_whole else open(file.name, "rb")


class Archive(Listing):
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members: dict[str, zipfile.ZipInfo] = {}
        for member in archive.infolist():
            # Some Windows tools separate folders with backslashes.
            spelt = member.filename.replace("\\", "/")
            parts = [part for part in spelt.split("/") if part not in ("", ".", "..")]
            if parts and not spelt.endswith("/") and not any(map(_is_hidden, parts)):
                if self._members.setdefault("/".join(parts), member) is not member:
                    raise ValueError(f"{path}: holds two files named {spelt}")
        super().__init__(path)

    def _find(self) -> Iterator[str]:
        return filter(self._is_image, sorted(self._members, key=natural_key))

    def open(self, name: str) -> IO[bytes]:
        member = self._members[name]
        if member.file_size > MAX_MEMBER_BYTES:
            raise ValueError(
                f"{self.source(name)}: unpacks to {member.file_size >> 20:,} MiB and the limit "
                f"for one file is {MAX_MEMBER_BYTES >> 20:,} MiB"
            )
        with damage_named(self.source(name)), self._archive.open(member) as file:
            return BytesIO(file.read(member.file_size))
