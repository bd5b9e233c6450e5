"""Loading a built bitstream into a board, through openFPGALoader."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design
from hwmwc.fpga.boards import Board
from hwmwc.fpga.build import RECORD, digest

_LOADER = "openFPGALoader"


def current_bitstream(
    design: Design, tables: NDArray[np.uint8], board: Board, folder: Path
) -> Path:
    """The bitstream in `folder`, provided that it was built from this very model for `board`."""
    if not (folder / RECORD).is_file():
        raise ValueError(f"{folder}: no bitstream here; run `hwmwc build` first")
    try:
        record = json.loads((folder / RECORD).read_bytes())
        bitstream = folder / record["bitstream"]
        faults = {
            "is damaged": record["bitstream_sha256"] != digest(bitstream.read_bytes()),
            "holds the core alone (--core-only), with no serial link": record["core_only"],
            f"was built for {record['board']}, not {board.name}": record["board"] != board.name,
            "was built for another design": record["design"] != design.fingerprint.hex(),
            "holds older or other tables than the model's": record["tables"]
            not in (None, digest(np.ascontiguousarray(tables))),
        }
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{folder / RECORD}: is damaged; run `hwmwc build` again") from error
    for fault, found in faults.items():
        if found:
            raise ValueError(f"{bitstream}: {fault}; run `hwmwc build` again")
    return bitstream


def flash(bitstream: Path, board: Board, *, persistent: bool = False) -> None:
    """Load `bitstream` until the power goes, or with `persistent` into the board's flash chip."""
    if shutil.which(_LOADER) is None:
        raise OSError(
            f"{_LOADER} is not installed; run `sudo apt install openfpgaloader` "
            "(macOS: `brew install openfpgaloader`)"
        )
    target = "--write-flash" if persistent else "--write-sram"
    command = [_LOADER, "--board", board.loader, target, str(bitstream.resolve())]
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if result.returncode:
        said = "; ".join(result.stdout.strip().splitlines()[-2:])
        raise OSError(
            f"{_LOADER} failed: {said}. Check that the board is plugged in and, on Linux, that "
            f"{_LOADER}'s udev rules are installed and you are in the plugdev group"
        )
