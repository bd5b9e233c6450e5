"""A table read from a CSV file as people save it: any usual separator, titles, empty rows."""

import csv
import io
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 1 << 30

_SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Sheet:
    """The columns' `names`, and `[rows, columns]` of `cells` that index `texts`; 0 is empty."""

    names: list[str]
    cells: NDArray[np.int32]
    texts: list[str]


def read_sheet(path: Path, is_heading: Callable[[str], bool]) -> Sheet:
    """`is_heading` knows names that only the header holds, which tell it from a title above it."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path}: is over the limit of 1 GiB; use hwmwc.fusion on arrays")
    try:
        separator = max(_SEPARATORS, key=lambda tried: _regularity(_sample(data, tried)))
        sample = _sample(data, separator)
        position = _find_header(sample, is_heading)
        header = sample[position]
        numbers: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        rows = islice(_rows(data, separator, len(header), position), position + 1, None)
        cells = np.fromiter(map(numbers.__getitem__, chain.from_iterable(rows)), np.int32)
    except UnicodeError:
        raise ValueError(f"{path}: is not UTF-8 or UTF-16 text; save it as CSV UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    cells = cells.reshape(-1, len(header))
    # Files that were joined end to end repeat their header.
    cells = cells[(cells != [numbers[name] for name in header]).any(axis=1)]
    if not len(cells):
        raise ValueError(f"{path}: has no rows under its header")
    return Sheet([" ".join(name.split()) for name in header], cells, list(numbers))


def _reader(data: bytes, separator: str, *, strict: bool) -> Any:
    # JSON's detector reads the byte-order marks that spreadsheets write.
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), newline="")
    return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)


def _is_filled(row: list[str]) -> bool:
    return bool("".join(row).strip())


def _sample(data: bytes, separator: str) -> list[list[str]]:
    try:
        return list(
            islice(filter(_is_filled, _reader(data, separator, strict=False)), _SAMPLE_ROWS)
        )
    except csv.Error as error:
        raise ValueError(f"is not a CSV table: {error}") from None


def _regularity(sample: list[list[str]]) -> tuple[int, int]:
    """How many rows a separator splits, then into how many cells most of them."""
    widths = Counter(len(row) for row in sample if len(row) > 1)
    return widths.total(), max(widths, key=widths.__getitem__, default=0)


def _find_header(sample: list[list[str]], is_heading: Callable[[str], bool]) -> int:
    """The first row to name the columns that most rows use. An index needs no name."""
    if not sample:
        raise ValueError("is empty")
    filled = [{at for at, cell in enumerate(row) if cell.strip()} for row in sample]
    if max(map(len, filled)) < 2:
        raise ValueError("has only one column; separate columns by commas, semicolons or tabs")
    body = filled[len(filled) // 3 :]
    uses = Counter(chain.from_iterable(body))
    in_use = {at for at, rows in uses.items() if at and rows > len(body) / 2}
    tabular = [at for at, named in enumerate(filled) if len(named) > 1]
    complete = [at for at in tabular if filled[at] >= in_use]
    headed = [at for at in complete + tabular if any(map(is_heading, sample[at]))]
    return (headed + complete + tabular)[0]


def _rows(data: bytes, separator: str, width: int, titles: int) -> Iterator[list[str]]:
    """The rows that hold anything, each after the `titles` brought to `width` cells."""
    reader = _reader(data, separator, strict=True)
    rows = filter(_is_filled, reader)
    try:
        yield from islice(rows, titles)
        for row in rows:
            if len(row) == width:
                yield row
            elif len(row) == 1 or _is_filled(row[width:]):
                raise csv.Error(f"the header has {width} cells and this row {len(row)}")
            else:
                yield (row + [""] * width)[:width]
    except csv.Error as error:
        raise ValueError(
            f"line {reader.line_num}: {error}; check its separators and quotes, or remove it"
        ) from None
