"""The compiled scorer.

A lookup adds a whole row of cells as one vector, read from the tables where they lie: lanes past
the row's end collect junk that is never reported. Tuples are taken a group at a time, few enough
that their tables stay in the fastest cache and their sum fits a narrow lane.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design
from hwmwc.model import reference, simd
from hwmwc.model.addressing import (
    BLOCK,
    Wiring,
    address_vector,
    block_scratch,
    compiled,
    flat_frames,
    load_block,
    select_plane,
    step,
)
from hwmwc.model.tables import aligned, frozen_tables

_GROUP = 32
_TOTALS_BYTES = 1 << 18


class _Plan(NamedTuple):
    capacity: int
    lanes: int  # cells added at once
    pitch: int  # totals for one frame: capacity, rounded up to whole vectors
    wide: bool  # a group is summed in 16 bits rather than 8
    group: int  # tuples in a group
    spread: int  # the distance between positions' totals: 0 when they are summed
    sweep: int  # positions in one sweep over the tuples


class Scorer:
    """Scores frames on the calling thread, for one design and its tables."""

    def __init__(self, design: Design, tables: NDArray) -> None:
        self._design, self._wiring = design, Wiring.of(design)
        self._tables = frozen_tables(design, tables)
        wide = design.cell_bits > 4
        lanes = 16 if design.capacity <= 16 else 32 if design.capacity <= 32 or wide else 64
        pitch = -(-design.capacity // lanes) * lanes
        spread = BLOCK * pitch if design.pool == "max" else 0
        sweep = design.position_count
        if spread:
            sweep = min(sweep, max(1, _TOTALS_BYTES // (4 * spread)))
        group = _GROUP if wide else min(_GROUP, 255 // design.cell_max)
        self._plan = _Plan(design.capacity, lanes, pitch, wide, group, spread, sweep)

    def __call__(self, frames: NDArray) -> NDArray:
        """`[frames, members, capacity]`."""
        design, plan = self._design, self._plan
        if design.score_bits >= 32:  # Millions of lookups a member: too rare to earn a kernel.
            return reference.scores(design, self._tables, frames)
        out = np.empty((len(frames), design.members, design.capacity), np.int32)
        _score(
            self._wiring,
            plan,
            self._tables,
            flat_frames(design, frames),
            *block_scratch(design),
            aligned(plan.group * BLOCK, np.uint32),
            aligned(BLOCK * plan.pitch + plan.sweep * plan.spread, np.uint32),
            out,
        )
        return out


def _row_adder(lanes: int, bits: int) -> Any:
    @step
    def add_rows(
        tables: NDArray,
        origin: int,
        rows: NDArray,
        group: int,
        frames: int,
        totals: NDArray,
        start: int,
        pitch: int,
    ) -> None:
        """Add to each frame's totals the `group` rows that `rows[tuple, frame]` locate."""
        for frame in range(0, frames, 4):
            for column in range(0, pitch, lanes):
                a = b = c = d = simd.zeros(bits, lanes)
                base = origin + column
                for number in range(group):
                    at = number * BLOCK + frame
                    a = simd.add(a, simd.load(tables, base + simd.item(rows, at), lanes))
                    b = simd.add(b, simd.load(tables, base + simd.item(rows, at + 1), lanes))
                    c = simd.add(c, simd.load(tables, base + simd.item(rows, at + 2), lanes))
                    d = simd.add(d, simd.load(tables, base + simd.item(rows, at + 3), lanes))
                at = start + frame * pitch + column
                simd.accumulate(totals, at, a)
                simd.accumulate(totals, at + pitch, b)
                simd.accumulate(totals, at + 2 * pitch, c)
                simd.accumulate(totals, at + 3 * pitch, d)

    return add_rows


_add_16, _add_32, _add_64 = (_row_adder(lanes, 8) for lanes in (16, 32, 64))
_add_16_wide, _add_32_wide = (_row_adder(lanes, 16) for lanes in (16, 32))


@compiled
def _score(
    wiring: Wiring,
    plan: _Plan,
    tables: NDArray,
    frames: NDArray,
    block: NDArray,
    plane: NDArray,
    rows: NDArray,
    totals: NDArray,
    out: NDArray,
) -> None:
    """`totals` holds a block's pooled scores and then, for the max pool, those of each position."""
    members, tuples, size = wiring.taps.shape
    positions, table_cells = len(wiring.positions), plan.capacity << size
    for first in range(0, len(frames), BLOCK):
        count = load_block(frames, first, block)
        used = ((count + 3) & ~3) * plan.pitch
        for member in range(members):
            select_plane(wiring, member, block, plane)
            _clear(totals, 0, used)
            for swept in range(0, positions, plan.sweep):
                sweep = min(plan.sweep, positions - swept)
                for place in range(sweep if plan.spread else 0):
                    _clear(totals, (place + 1) * plan.spread, used)
                for done in range(0, tuples, plan.group):
                    group, lead = min(plan.group, tuples - done), member * tuples + done
                    for place in range(sweep):
                        corner = wiring.positions[swept + place]
                        for number in range(group):
                            tap = (lead + number) * size
                            address = address_vector(plane, wiring.taps, tap, size, corner)
                            row = simd.add(simd.zeros(32, BLOCK), address)
                            row = simd.add(simd.multiply(row, plan.capacity), number * table_cells)
                            simd.store(rows, number * BLOCK, row)
                        origin, start = lead * table_cells, (place + 1) * plan.spread
                        job = tables, origin, rows, group, count, totals, start, plan.pitch
                        if plan.lanes == 64:
                            _add_64(*job)
                        elif plan.lanes == 32:
                            _add_32_wide(*job) if plan.wide else _add_32(*job)
                        else:
                            _add_16_wide(*job) if plan.wide else _add_16(*job)
                for place in range(sweep if plan.spread else 0):
                    for at in range(0, used, 16):
                        rival = simd.load(totals, (place + 1) * plan.spread + at, 16)
                        simd.store(totals, at, simd.maximum(simd.load(totals, at, 16), rival))
            for frame in range(count):
                for slot in range(plan.capacity):
                    out[first + frame, member, slot] = simd.item(totals, frame * plan.pitch + slot)


@step
def _clear(totals: NDArray, start: int, count: int) -> None:
    for at in range(start, start + count, 16):
        simd.store(totals, at, simd.zeros(32, 16))
