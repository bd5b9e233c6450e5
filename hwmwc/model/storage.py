"""The model file: a preamble, a JSON header, bit-packed rows and a checksum. Nothing is pickled."""

import hashlib
import json
import os
import struct
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design
from hwmwc.files import atomic_write
from hwmwc.fusion import Calibration
from hwmwc.model.intake import Intake
from hwmwc.model.tables import blank_tables, freeze
from hwmwc.model.trained import Model
from hwmwc.packing import pack_rows, row_bytes, unpack_rows

FORMAT = 1
MAX_HEADER_BYTES = 64 << 20

_MAGIC = b"\x89MWC\r\n\x1a\n"
_PREAMBLE = struct.Struct("<8sIIQ")  # magic, format, header bytes, table bytes
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_CHUNK = 1 << 20
_PLAIN_FIELDS = ("labels", "counts", "learning", "rule", "seed", "seen")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write `model`. Whatever was at `path` stays whole until the new file is."""
    design = model.design
    values = {name: getattr(model, name) for name in _PLAIN_FIELDS} | {
        "intake": asdict(model.intake),
        "calibration": model.calibration and model.calibration.to_dict(),
        "design": design.to_dict(),
    }
    header = json.dumps(values, separators=(",", ":"), default=np.generic.item).encode()
    if len(header) > MAX_HEADER_BYTES:
        raise ValueError(f"{path}: {_header_too_long(len(header))}")
    checksum = hashlib.sha256()
    with atomic_write(path) as file:

        def write(data: bytes) -> None:
            checksum.update(data)
            file.write(data)

        write(_PREAMBLE.pack(_MAGIC, FORMAT, len(header), design.table_rows * row_bytes(design)))
        write(header)
        for cells in _row_chunks(model.tables):
            write(pack_rows(design, cells).tobytes())
        file.write(checksum.digest())


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model, refusing a file that is damaged or of a newer format."""
    try:
        with open(path, "rb") as file:
            return _read(file, *_check_whole(file))
    except OSError as error:
        raise type(error)(f"{path}: cannot read the model: {error.strerror or error}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _check_whole(file: BinaryIO) -> tuple[int, int]:
    """Check all but the meaning of the contents, and give the bytes of header and tables."""
    preamble = file.read(_PREAMBLE.size)
    if not preamble.startswith(_MAGIC):
        raise ValueError("not an hwmwc model file" if preamble else "the model file is empty")
    if len(preamble) < _PREAMBLE.size:
        raise ValueError("the model file is damaged: it is truncated")
    _, version, header_bytes, table_bytes = _PREAMBLE.unpack(preamble)
    if version > FORMAT:
        raise ValueError(
            f"the model has format {version}, newer than this hwmwc's format {FORMAT}; "
            "upgrade hwmwc"
        )
    body = header_bytes + table_bytes
    expected, size = _PREAMBLE.size + body + _CHECKSUM_BYTES, os.fstat(file.fileno()).st_size
    if size != expected:
        raise ValueError(
            f"the model file is damaged: it is {'truncated' if size < expected else 'too long'}, "
            f"with {size:,} bytes for {expected:,}"
        )
    if header_bytes > MAX_HEADER_BYTES:
        raise ValueError(_header_too_long(header_bytes))
    checksum = hashlib.sha256(preamble)
    for done in range(0, body, _CHUNK):
        checksum.update(file.read(min(_CHUNK, body - done)))
    if file.read() != checksum.digest():
        raise ValueError("the model file is damaged: its checksum does not match")
    return header_bytes, table_bytes


def _read(file: BinaryIO, header_bytes: int, table_bytes: int) -> Model:
    file.seek(_PREAMBLE.size)
    try:
        values: dict[str, Any] = json.loads(file.read(header_bytes))
        design = Design.from_dict(values["design"])
        if table_bytes != design.table_rows * row_bytes(design):
            raise ValueError("the tables are not the size that the design needs")
        tables = blank_tables(design)
        for cells in _row_chunks(tables):
            rows = np.frombuffer(file.read(len(cells) * row_bytes(design)), np.uint8)
            cells[...] = unpack_rows(design, rows.reshape(len(cells), -1))
        return Model(
            design=design,
            tables=freeze(tables),
            intake=Intake(**values["intake"]),
            calibration=values["calibration"] and Calibration.from_dict(values["calibration"]),
            **{name: values[name] for name in _PLAIN_FIELDS},
        )
    except KeyError as error:
        raise ValueError(f"the model file is invalid: {error} is missing or unknown") from error
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"the model file is invalid: {error}") from error


def _row_chunks(tables: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    rows = tables.reshape(-1, tables.shape[-1])
    size = max(1, _CHUNK // rows.shape[1])
    return (rows[first : first + size] for first in range(0, len(rows), size))


def _header_too_long(size: int) -> str:
    return f"the design and labels take {size:,} bytes and the limit is {MAX_HEADER_BYTES:,}"
