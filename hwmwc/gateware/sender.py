"""Sending a pass's scores as beats, while the next pass is scored."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from hwmwc.gateware.idioms import Counter
from hwmwc.gateware.ports import score_beat
from hwmwc.gateware.scorer import pass_scores
from hwmwc.layout import Layout


class Sender(wiring.Component):
    """Holds `results` and streams them out on `scores`.

    The lookup pipeline cannot stall, so back-pressure works by booking: `reserve` is pulsed, only
    while there is `room`, for each result to come. `idle` means that none is booked. The latency
    is 1 cycle, or 2 with more than one of `layout.result_slots`.
    """

    results: Any
    scores: Any
    reserve: Signal
    room: Signal
    idle: Signal

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__(
            {
                "results": In(pass_scores(layout)),
                "scores": Out(stream.Signature(score_beat(layout))),
                "reserve": In(1),
                "room": Out(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, out = self._layout, self.scores
        beat = Counter(layout.engines * layout.member_beats, "beat")
        sent = out.valid & out.ready & beat.last
        takes_result = ~out.valid | sent

        booked = Signal(layout.result_slots)  # a run of ones, so that `room` is one register
        with m.If(self.reserve & ~sent):
            m.d.sync += booked.eq(Cat(1, booked))
        with m.Elif(sent & ~self.reserve):
            m.d.sync += booked.eq(booked >> 1)
        m.d.comb += [self.room.eq(~booked[-1]), self.idle.eq(~booked[0])]

        result, waiting = self.results.p, self.results.valid
        if layout.result_slots > 1:
            m.submodules.queue = queue = SyncFIFO(width=result.shape().size, depth=len(booked))
            m.d.comb += [
                queue.w_data.eq(result),
                queue.w_en.eq(waiting),
                queue.r_en.eq(takes_result),
            ]
            result, waiting = result.shape()(queue.r_data), queue.r_rdy

        beat_bits = out.p.scores.shape().size
        padding = Const(0, layout.member_beats * beat_bits - len(result.scores[0]))
        beats = Cat(Cat(scores, padding) for scores in result.scores)
        remaining = Signal(len(beats), reset_less=True)
        ends_frame = Signal()
        m.d.comb += [out.p.scores.eq(remaining), out.p.last.eq(ends_frame & beat.last)]

        with m.If(out.valid & out.ready):
            beat.advance(m)
        with m.If(takes_result):
            m.d.sync += out.valid.eq(waiting)
        # With one slot a result never arrives during a beat, which keeps `ready` out of this path.
        with m.If(waiting & takes_result if layout.result_slots > 1 else waiting & ~out.valid):
            m.d.sync += [
                remaining.eq(beats),
                ends_frame.eq(result.last),
                out.p.damaged.eq(result.damaged),
            ]
        with m.Elif(out.valid & out.ready):
            m.d.sync += remaining.eq(Cat(remaining[beat_bits:], beats[-beat_bits:]))
        return m
