"""The classifier core: the parts, wired together."""

from typing import Any

import numpy as np
from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hwmwc.gateware.editor import Editor
from hwmwc.gateware.engine import Engine, lookup
from hwmwc.gateware.ports import pixel_beat, score_beat, table_command
from hwmwc.gateware.scorer import Scorer
from hwmwc.gateware.selector import Selector
from hwmwc.gateware.sender import Sender
from hwmwc.gateware.sweep import Sweep
from hwmwc.gateware.window import InTurnWindow, SideBySideWindow
from hwmwc.layout import Layout


class Core(wiring.Component):
    """An ensemble of Moving Window Classifiers, with `tables` as its RAMs' initial contents.

    Ports, with payloads as in `hwmwc.gateware.ports`:

    - `pixels`: `layout.pixel_beats` beats a frame. The last beat's tag says to score or learn it.
    - `scores`: `layout.score_beats` beats for each scored frame, member by member.
    - `commands`: table reads, writes and forgetting, acknowledged when carried out.
    - `rows`: the cells of each row read.
    - `idle`: no whole frame, score, command or row is inside.

    With nothing stalled, a frame takes `layout.latency` cycles from its first beat to its last
    score, and frames follow every `layout.cycles_per_image` cycles. Any stream may stall at any
    time. A command can cut in between two lookups, so wait for `idle` to order it after a frame.
    Reset leaves the tables as they are.
    """

    pixels: Any
    scores: Any
    commands: Any
    rows: Any
    idle: Signal

    def __init__(self, layout: Layout, tables: NDArray[np.uint8] | None = None) -> None:
        design = layout.design
        if tables is not None:
            tables = np.asarray(tables)
            if layout.ram.primitive:
                raise ValueError(f"{layout.ram.name} cannot be initialised; write the tables to it")
            if tables.shape != design.table_shape:
                raise ValueError(f"tables must have shape {design.table_shape}, not {tables.shape}")
            if tables.dtype.kind not in "biu" or tables.min() < 0 or tables.max() > design.cell_max:
                raise ValueError(f"cells must be whole numbers from 0 to {design.cell_max}")
            tables = tables.astype(np.uint8, copy=False)
        self.layout = layout
        self._tables = tables
        super().__init__(
            {
                "pixels": In(stream.Signature(pixel_beat(layout))),
                "scores": Out(stream.Signature(score_beat(layout))),
                "commands": In(stream.Signature(table_command(design))),
                "rows": Out(stream.Signature(design.row_bits)),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout = self.layout
        m.submodules.sweep = sweep = Sweep(layout)
        m.submodules.selector = selector = Selector(layout)
        m.submodules.window = window = (InTurnWindow if layout.in_turn else SideBySideWindow)(
            layout
        )
        m.submodules.scorer = scorer = Scorer(layout)
        m.submodules.sender = sender = Sender(layout)
        m.submodules.editor = editor = Editor(layout)

        wiring.connect(m, wiring.flipped(self.pixels), sweep.pixels)
        wiring.connect(m, sweep.admitted, selector.pixels)
        wiring.connect(m, selector.planes, window.planes)
        wiring.connect(m, scorer.results, sender.results)
        wiring.connect(m, sender.scores, wiring.flipped(self.scores))
        wiring.connect(m, wiring.flipped(self.commands), editor.commands)
        wiring.connect(m, editor.rows, wiring.flipped(self.rows))

        # A step goes to the editor or the scorer. Only a pass's last step needs room for scores.
        step, learn = sweep.steps.p, sweep.steps.p.tag.learn
        can_score = ~learn & ~editor.busy & (sender.room | ~step.ends_pass)
        m.d.comb += [
            window.move.eq(sweep.move),
            sweep.settled.eq(window.settled),
            sweep.steps.ready.eq(can_score | editor.steps.ready),
            editor.steps.p.eq(step),
            editor.steps.valid.eq(sweep.steps.valid & learn),
            scorer.steps.p.eq(step),
            scorer.steps.valid.eq(sweep.steps.valid & can_score),
            sender.reserve.eq(scorer.steps.valid & step.ends_pass),
            self.idle.eq(sweep.idle & sender.idle & ~editor.busy & ~self.rows.valid),
        ]

        wanted = Signal(lookup(layout))
        with m.If(editor.busy):
            m.d.comb += wanted.eq(editor.lookup)
        with m.Else():
            m.d.comb += [wanted.table.eq(step.table), wanted.last_turn.eq(step.ends_position)]

        for number in range(layout.engines):
            m.submodules[f"engine_{number}"] = engine = Engine(layout, number, self._tables)
            m.d.comb += [
                engine.lookup.eq(wanted),
                engine.window.eq(window.bits[number]),
                engine.write.eq(editor.write[number]),
                engine.write_row.eq(editor.write_rows[number]),
                editor.read_rows[number].eq(engine.row),
                scorer.sums[number].eq(engine.sums),
            ]
        return m
