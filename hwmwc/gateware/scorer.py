"""Pooling the lanes' sums into scores."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwmwc.gateware.adders import lane_sums
from hwmwc.gateware.idioms import registered
from hwmwc.gateware.sweep import step
from hwmwc.layout import Layout


def pass_scores(layout: Layout) -> stream.Signature:
    """Each engine's score for each class slot. The `last` pass ends a frame."""
    scores = data.ArrayLayout(layout.design.score_bits * layout.design.capacity, layout.engines)
    payload = data.StructLayout({"scores": scores, "last": 1, "damaged": 1})
    return stream.Signature(payload, always_ready=True)


class Scorer(wiring.Component):
    """Adds up the engines' `sums` for the `steps` that it is shown, and pools over positions.

    A step's `sums` come `layout.lookup_latency + 1` cycles after it. `results` is valid for one
    cycle, `layout.result_latency` after a pass's last step. There is no back-pressure: the
    sender reserves room before that step is issued.
    """

    steps: Any
    sums: Any
    results: Any

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__(
            {
                "steps": In(stream.Signature(step(layout), always_ready=True)),
                "sums": In(lane_sums(layout)).array(layout.engines),
                "results": Out(pass_scores(layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, design = self._layout, self._layout.design
        valid = registered(m, self.steps.valid, "valid", layout.lookup_latency + 1, reset=True)
        summed = registered(m, self.steps.p, "step", layout.lookup_latency + 1)
        sums = [total for engine in self.sums for total in engine]

        def registers(name: str) -> list[Signal]:
            width = design.score_bits
            return [Signal(width, name=f"{name}_{i}", reset_less=True) for i in range(len(sums))]

        scores = totals = registers("total")
        restart = Signal(init=1)
        with m.If(valid):
            m.d.sync += restart.eq(
                summed.ends_pass if design.pool == "sum" else summed.ends_position
            )
            m.d.sync += [t.eq(Mux(restart, s, t + s)) for t, s in zip(totals, sums, strict=True)]

        if design.pool == "max":
            valid = registered(m, valid & summed.ends_position, "position_done", reset=True)
            summed = registered(m, summed, "position")
            scores = registers("best")
            first_position = Signal(init=1)
            with m.If(valid):
                m.d.sync += first_position.eq(summed.ends_pass)
            for best, total in zip(scores, totals, strict=True):
                with m.If(valid & (first_position | (total > best))):
                    m.d.sync += best.eq(total)

        m.d.comb += self.results.p.scores.eq(Cat(scores))
        m.d.sync += [
            self.results.valid.eq(valid & summed.ends_pass),
            self.results.p.last.eq(summed.ends_frame),
            self.results.p.damaged.eq(summed.tag.damaged),
        ]
        return m
