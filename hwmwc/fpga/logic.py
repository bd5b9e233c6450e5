"""How much logic a layout takes, counted from its structure rather than by synthesis.

The constants are fitted to synthesised designs.
"""

from math import gcd
from typing import NamedTuple

import numpy as np

from hwmwc.design import Neighbour, Random, Threshold
from hwmwc.layout import Layout, ceil_div


class Logic(NamedTuple):
    """Four-input LUTs, and the registers that have no LUT of their own in front of them."""

    luts: float
    bare_registers: float = 0


def core_logic(layout: Layout) -> list[Logic]:
    return [part(layout) for part in (_selector, _window, _taps, _adders, _scorer, _editor)]


def link_logic(layout: Layout) -> Logic:
    return Logic(780 + 1.3 * layout.design.row_bits, 250)


def harness_logic(layout: Layout) -> Logic:
    design = layout.design
    inputs = layout.pixels_per_beat * design.pixel_bits + design.row_bits + 30
    return Logic(layout.scores_per_beat * design.score_bits + design.row_bits, inputs)


def _selector(layout: Layout) -> Logic:
    design, bits = layout.design, layout.design.pixel_bits
    luts, reach = 0.0, 0
    for plane in design.planes:
        match plane:
            case Random():
                luts += layout.pixels_per_beat * bits * 1.2 + design.frame_pixels * bits / 25
            case Neighbour(dy, dx):
                luts += layout.pixels_per_beat * bits * 1.6 + design.frame_pixels / 16
                reach = max(reach, dy * design.frame_shape[1] + dx)
            case Threshold():
                luts += layout.pixels_per_beat * ceil_div(bits, 4)
            case _:
                luts += layout.pixels_per_beat * (design.code != "binary")
    return Logic(luts, (reach + layout.pixels_per_beat) * bits)


def _window(layout: Layout) -> Logic:
    design = layout.design
    if layout.in_turn:
        return Logic(190, design.window_span)
    # Each move adds a multiplexer to every bit that some run of moves can bring under a tap.
    shifts = design.window_shifts
    pitch = gcd(*shifts) or design.frame_pixels
    reached = 0
    for taps in design.tap_offsets:
        ascending = np.unique(taps)
        firsts = ascending[np.unique(ascending % pitch, return_index=True)[1]]
        reached += int(np.ceil((design.frame_pixels - firsts) / pitch).sum())
    return Logic(50 + len(shifts) * reached, design.members * design.frame_pixels)


def _taps(layout: Layout) -> Logic:
    design = layout.design
    address_bits = layout.engines * layout.lanes * design.tuple_size
    choices = address_bits * (layout.lane_tuples - 1)
    return Logic(0.85 * choices + address_bits, address_bits if choices == 0 else 0)


def _adders(layout: Layout) -> Logic:
    design, plan = layout.design, layout.adder_plan
    full_adders = sum(map(sum, plan))
    last_adder = 1.7 * layout.lane_sum_bits if layout.lanes > 1 else 0
    cells = layout.lanes * design.cell_bits
    choosing = 0.85 * cells * (layout.stacked - 1)
    waiting = layout.adder_stages * layout.lane_sum_bits
    held = cells * (layout.stacked if layout.stacked > 1 else 1) + waiting
    classes = layout.engines * design.capacity
    return Logic(classes * (2 * full_adders + last_adder + choosing), classes * held)


def _scorer(layout: Layout) -> Logic:
    """With the sender, since both grow with the scores held."""
    design = layout.design
    totalling = 1.3 * design.score_bits + 1.3 * layout.lane_sum_bits
    pooling = design.score_bits if design.pool == "max" else 0
    sending = design.score_bits * (1 if layout.result_slots == 1 else 2.2)
    classes = layout.engines * design.capacity
    return Logic(classes * (totalling + pooling + sending), 60 + classes * pooling)


def _editor(layout: Layout) -> Logic:
    design = layout.design
    per_engine = 2.5 * design.row_bits + 2 * layout.lanes
    return Logic(160 + design.capacity + design.row_bits + layout.engines * per_engine, 60)
