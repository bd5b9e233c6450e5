"""The compiled scorer.

A lookup adds a whole row of cells as one vector. Tuples are taken a group at a time: few enough
that their tables stay in a fast cache, and that their sum fits narrow lanes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design
from hwmwc.layout import ceil_div
from hwmwc.model import reference, simd
from hwmwc.model.addressing import (
    BLOCK,
    Wiring,
    block_scratch,
    compiled,
    flat_frames,
    load_block,
    row_starts,
    select_plane,
    step,
)
from hwmwc.model.tables import aligned, frozen_tables

_GROUP = 30
_TOTALS_BYTES = 1 << 18
# Larger tables are read where they lie: the wait is then for memory, however rows are laid out.
_REPACK_BYTES = 1 << 25


class _Plan(NamedTuple):
    lanes: int  # cells of a row added at once
    lane_bits: int  # the room that each has while rows are added
    burst: int  # rows that cannot overflow a lane
    group: int  # tuples in a group
    pitch: int  # the capacity, rounded up to whole vectors
    spread: int  # the distance between positions' totals; 0 when they are summed
    sweep: int  # positions in one sweep over the tuples


class Scorer:
    """Scores frames on the calling thread, for one design and its tables."""

    def __init__(self, design: Design, tables: NDArray) -> None:
        self._design, self._wiring = design, Wiring.of(design)
        self._tables = frozen_tables(design, tables)
        capacity, lane_bits = design.capacity, 16 if design.cell_bits > 4 else 8
        lanes = 16 if capacity <= 16 else 32 if capacity <= 32 or lane_bits == 16 else 64
        pitch = ceil_div(capacity, lanes) * lanes
        # Read in place, lanes past a row's end collect junk, which is never reported.
        self._rows = self._tables.reshape(design.table_rows, capacity)
        if design.table_rows * pitch <= _REPACK_BYTES:
            lane_bits = 4 if design.cell_bits <= 2 and lanes > 16 else lane_bits
            self._rows = _repacked(self._rows, pitch, lanes, lane_bits)
        spread = BLOCK * pitch if design.pool == "max" else 0
        self._plan = _Plan(
            lanes=lanes,
            lane_bits=lane_bits,
            burst=((1 << lane_bits) - 1) // design.cell_max,
            group=min(_GROUP, ((1 << max(lane_bits, 8)) - 1) // design.cell_max),
            pitch=pitch,
            spread=spread,
            sweep=min(design.position_count, max(1, _TOTALS_BYTES // (4 * spread or 1))),
        )

    def __call__(self, frames: NDArray) -> NDArray:
        """`[frames, members, capacity]`."""
        design, plan = self._design, self._plan
        if design.score_bits >= 32:  # Millions of lookups a member: too rare to earn a kernel.
            return reference.scores(design, self._tables, frames)
        out = np.empty((len(frames), design.members, plan.pitch), np.int32)
        _score(
            self._wiring,
            plan,
            self._rows,
            flat_frames(design, frames),
            *block_scratch(design),
            aligned(plan.group * BLOCK, np.uint32),
            aligned(BLOCK * plan.pitch + plan.sweep * plan.spread, np.uint32),
            out,
        )
        return out[..., : design.capacity]


def _repacked(rows: NDArray, pitch: int, lanes: int, lane_bits: int) -> NDArray[np.uint8]:
    """Rows as whole, aligned vectors; with 4-bit lanes, as `simd.split_nibbles` takes them."""
    packed = aligned(len(rows) * pitch, np.uint8, np.zeros).reshape(-1, pitch)
    packed[:, : rows.shape[1]] = rows
    if lane_bits == 4:
        # Eight cells at a time: none is large enough to spill into the next byte.
        low, high = packed.view(np.uint64).reshape(-1, 2, lanes // 16).swapaxes(0, 1)
        packed = aligned(packed.size // 2, np.uint8).reshape(-1, pitch // 2)
        np.bitwise_or(low, high << 4, out=packed.view(np.uint64).reshape(low.shape))
    packed.flags.writeable = False
    return packed


def _row_adder(lanes: int, lane_bits: int) -> Any:
    """A step that adds to each frame's totals the `group` rows at `starts[:, frame]`."""
    together = min(8, 2048 // (lanes * lane_bits))  # Frames whose sums the registers can hold.
    width = lanes // 2 if lane_bits == 4 else lanes
    tile, tile_bytes = together * lanes, together * width

    @step
    def sum_bytes(rows: NDArray, origin: int, starts: NDArray, at: int, left: int, _: int) -> Any:
        total = simd.zeros(lane_bits, tile)
        for first in range(at, at + left * BLOCK, BLOCK):
            total = simd.add(total, simd.gather(rows, origin, starts, first, together, width))
        return total

    @step
    def sum_nibbles(
        rows: NDArray, origin: int, starts: NDArray, at: int, left: int, burst: int
    ) -> Any:
        total = simd.zeros(8, tile)
        while left > 0:
            pairs = simd.zeros(8, tile_bytes)
            for _ in range(min(burst, left)):
                pairs = simd.add(pairs, simd.gather(rows, origin, starts, at, together, width))
                at += BLOCK
            total, left = simd.add(total, simd.split_nibbles(pairs, width)), left - burst
        return total

    sum_rows = sum_nibbles if lane_bits == 4 else sum_bytes

    @step
    def add_rows(
        plan: _Plan,
        rows: NDArray,
        origin: int,
        starts: NDArray,
        group: int,
        frames: int,
        totals: NDArray,
        place: int,
    ) -> None:
        for vector in range(plan.pitch // lanes):
            for frame in range(0, frames, together):
                total = sum_rows(rows, origin + vector * width, starts, frame, group, plan.burst)
                simd.accumulate(totals, place + (vector * frames + frame) * lanes, total)

    return add_rows


_add_32x4, _add_64x4 = (_row_adder(lanes, 4) for lanes in (32, 64))
_add_16x8, _add_32x8, _add_64x8 = (_row_adder(lanes, 8) for lanes in (16, 32, 64))
_add_16x16, _add_32x16 = (_row_adder(lanes, 16) for lanes in (16, 32))


@step
def _sweep(
    wiring: Wiring,
    plan: _Plan,
    rows: NDArray,
    plane: NDArray,
    member: int,
    corners: NDArray,
    frames: int,
    starts: NDArray,
    totals: NDArray,
) -> None:
    """Add all of a member's lookups at some positions to those positions' totals."""
    _, tuples, size = wiring.taps.shape
    row_bytes = rows.shape[1]
    for first in range(member * tuples, (member + 1) * tuples, plan.group):
        group, origin = min(plan.group, (member + 1) * tuples - first), first * row_bytes << size
        for place in range(len(corners)):
            for number in range(group):
                row = row_starts(wiring, plane, first + number, corners[place], row_bytes)
                simd.store(starts, number * BLOCK, simd.add(row, number * row_bytes << size))
            job = plan, rows, origin, starts, group, frames, totals, (place + 1) * plan.spread
            if plan.lane_bits == 4:
                _add_64x4(*job) if plan.lanes == 64 else _add_32x4(*job)
            elif plan.lane_bits == 16:
                _add_32x16(*job) if plan.lanes == 32 else _add_16x16(*job)
            elif plan.lanes == 64:
                _add_64x8(*job)
            else:
                _add_32x8(*job) if plan.lanes == 32 else _add_16x8(*job)


@compiled
def _score(
    wiring: Wiring,
    plan: _Plan,
    rows: NDArray,
    frames: NDArray,
    block: NDArray,
    plane: NDArray,
    starts: NDArray,
    totals: NDArray,
    out: NDArray,
) -> None:
    """`totals` holds the pooled scores, then for the max pool each position's in a sweep.

    Each set is `[vectors of a row, frames, lanes]`.
    """
    members, zeros = len(wiring.taps), simd.zeros(32, 16)
    for first in range(0, len(frames), BLOCK):
        count = load_block(frames, first, block)
        padded = (count + 7) & ~7
        for at in range(0, plan.sweep * plan.spread + 1, plan.spread or 1):
            for cleared in range(at, at + padded * plan.pitch, 16):
                simd.store(totals, cleared, zeros)
        for member in range(members):
            select_plane(wiring, member, block, plane)
            for swept in range(0, len(wiring.positions), plan.sweep):
                corners = wiring.positions[swept : swept + plan.sweep]
                _sweep(wiring, plan, rows, plane, member, corners, padded, starts, totals)
                for place in range(1, len(corners) + 1 if plan.spread else 0):
                    for at in range(0, padded * plan.pitch, 16):
                        rival = simd.load(totals, place * plan.spread + at, 16)
                        simd.store(totals, place * plan.spread + at, zeros)
                        simd.store(totals, at, simd.maximum(simd.load(totals, at, 16), rival))
            for slot in range(0, plan.pitch, 16):
                lane = slot % plan.lanes
                for frame in range(count):
                    at = (slot - lane) * padded + frame * plan.lanes + lane
                    target = ((first + frame) * members + member) * plan.pitch + slot
                    simd.store(out, target, simd.load(totals, at, 16))
                    simd.store(totals, at, zeros)
