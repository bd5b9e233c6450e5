"""What a stranger would score, judged from the tables alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design

SATURATION_LIMIT = 0.97


class Odds(NamedTuple):
    chance: NDArray[np.float64]  # [members, slots]
    highest: NDArray[np.float64]  # [members, slots]
    saturation: NDArray[np.float64]  # [slots]


def judge(design: Design, tables: NDArray[np.uint8]) -> Odds:
    chance, highest, full = np.zeros((3, design.members, design.capacity))
    for member in range(design.members):
        for first in range(0, design.tuples, 32):
            cells = tables[member, first : first + 32].astype(np.float32)
            top = cells.max(axis=1, keepdims=True)
            share = cells / np.maximum(top, 1)
            weight = (share.sum(axis=2, keepdims=True) - share) ** 2 + 1e-6
            weight /= weight.sum(axis=1, keepdims=True)
            chance[member] += (weight * cells).sum(axis=(0, 1))
            full[member] += (weight * (cells == design.cell_max)).sum(axis=(0, 1))
            highest[member] += top.sum(axis=(0, 1))
    positions = design.position_count if design.pool == "sum" else 1
    return Odds(chance * positions, highest * positions, full.mean(axis=0) / design.tuples)
