"""The core's sequencer: admits frames, and steps through members, positions and turns."""

import enum
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwmwc.gateware.idioms import Counter, select
from hwmwc.gateware.ports import frame_tag, pixel_beat
from hwmwc.gateware.selector import numbered_pixels
from hwmwc.layout import Layout


class Move(enum.Enum):
    STAY = 0
    RIGHT = 1
    NEXT_ROW = 2
    NEXT_MEMBER = 3
    NEXT_FRAME = 4


def step(layout: Layout) -> data.StructLayout:
    """One lookup in every lane, in its `table`th table, at the window's present position."""
    return data.StructLayout(
        {
            "table": range(layout.lane_tuples),
            "ends_position": 1,
            "ends_pass": 1,
            "ends_frame": 1,
            "tag": frame_tag(layout.design),
        }
    )


class Sweep(wiring.Component):
    """Passes beats from `pixels` to `admitted`, and issues each whole frame's `steps`.

    `move` tells the window where to go after this cycle, and `settled` says that it is there.
    `idle` means that no whole frame is waiting or under way.

    The first step comes 2 cycles after a frame's last beat, and frames follow each other with no
    gap. One frame loads while another is swept; then `pixels.ready`, a register, falls. `steps`
    may be stalled at any time.
    """

    pixels: Any
    admitted: Any
    steps: Any
    move: Any
    settled: Signal
    idle: Signal

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__(
            {
                "pixels": In(stream.Signature(pixel_beat(layout))),
                "admitted": Out(numbered_pixels(layout)),
                "steps": Out(stream.Signature(step(layout))),
                "move": Out(Move),
                "settled": In(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, issued = self._layout, self.steps.p

        beat = Counter(layout.pixel_beats, "beat")
        loaded = Signal()
        loaded_tag = Signal.like(issued.tag, name="loaded_tag")
        m.d.comb += [
            self.pixels.ready.eq(~loaded),
            self.admitted.valid.eq(self.pixels.valid & ~loaded),
            self.admitted.p.pixels.eq(self.pixels.p.pixels),
            self.admitted.p.beat.eq(beat.value),
        ]
        with m.If(self.admitted.valid):
            beat.advance(m)
            m.d.sync += [loaded.eq(beat.last), loaded_tag.eq(self.pixels.p.tag)]

        turn = Counter(layout.turns, "turn")
        row = Counter(layout.design.positions[0], "row")
        column = Counter(layout.design.positions[1], "column")
        member = Counter(layout.passes, "member")
        running = Signal()
        tag = Signal.like(loaded_tag, name="tag")
        first_table = select(member.value, range(0, layout.lane_tuples, layout.turns))
        m.d.comb += [
            self.steps.valid.eq(running & self.settled),
            issued.table.eq(first_table + turn.value),
            issued.ends_position.eq(turn.last),
            issued.ends_pass.eq(turn.last & column.last & row.last),
            issued.ends_frame.eq(issued.ends_pass & member.last),
            issued.tag.eq(tag),
            self.idle.eq(~loaded & ~running),
        ]

        stepped = self.steps.valid & self.steps.ready
        with m.If(stepped):
            turn.advance(m)
            with m.If(turn.last):
                column.advance(m)
                with m.If(~column.last):
                    m.d.comb += self.move.eq(Move.RIGHT)
                with m.Else():
                    row.advance(m)
                    with m.If(~row.last):
                        m.d.comb += self.move.eq(Move.NEXT_ROW)
                    with m.Else():
                        member.advance(m)
                        with m.If(~member.last):
                            m.d.comb += self.move.eq(Move.NEXT_MEMBER)

        with m.If(~running | stepped & issued.ends_frame):
            m.d.sync += [running.eq(loaded), tag.eq(loaded_tag)]
            with m.If(loaded):
                m.d.comb += self.move.eq(Move.NEXT_FRAME)
                m.d.sync += loaded.eq(0)
        return m
