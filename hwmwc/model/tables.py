"""Tables in memory: a byte a cell, and slack after the last so that kernels read whole vectors."""

import math

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design

SLACK = 64


def blank_tables(design: Design) -> NDArray[np.uint8]:
    """Writeable zeros, with slack."""
    cells = math.prod(design.table_shape)
    return np.zeros(cells + SLACK, np.uint8)[:cells].reshape(design.table_shape)


def freeze(tables: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Give up writing to what `blank_tables` made, so that a model can hold it with no copy."""
    assert tables.base is not None
    tables.flags.writeable = tables.base.flags.writeable = False
    return tables


def frozen_tables(design: Design, tables: NDArray) -> NDArray[np.uint8]:
    """`tables` if they come from `freeze`, or else a checked, frozen copy."""
    tables = np.asarray(tables)
    if tables.shape != design.table_shape or tables.dtype.kind not in "iub":
        raise ValueError(
            f"tables must be integers of shape {list(design.table_shape)}, "
            f"not {tables.dtype} of shape {list(tables.shape)}"
        )
    owner = tables.base
    if (
        isinstance(owner, np.ndarray)
        and not owner.flags.writeable
        and owner.shape == (tables.size + SLACK,)
        and owner.dtype == tables.dtype == np.uint8
        and owner.ctypes.data == tables.ctypes.data
        and tables.flags.c_contiguous
        and tables.max() <= design.cell_max
    ):
        return tables
    if tables.min() < 0 or tables.max() > design.cell_max:
        raise ValueError(f"cells of {design.cell_bits} bits must be from 0 to {design.cell_max}")
    copy = blank_tables(design)
    copy[...] = tables
    return freeze(copy)
