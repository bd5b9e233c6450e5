"""The moving window: a plane in a shift register, with the taps wired to fixed bits of it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwmwc.gateware.idioms import Counter, registered, select
from hwmwc.gateware.ram import TiledRam
from hwmwc.gateware.selector import plane_bits
from hwmwc.gateware.sweep import Move
from hwmwc.layout import WINDOW_LATENCY, Layout


class Window(wiring.Component):
    """Stores `planes`, and shows each engine the window's `bits` in raster order.

    After a `move`, steps wait for `settled`; the `bits` for a step come `WINDOW_LATENCY` cycles
    after it. There is room for the frame being swept and one more, and no back-pressure.
    """

    planes: Any
    move: Any
    settled: Signal
    bits: Any

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        bits = data.ArrayLayout(layout.design.window_span, layout.engines)
        super().__init__(
            {
                "planes": In(plane_bits(layout)),
                "move": In(Move),
                "settled": Out(1, init=1),
                "bits": Out(bits),
            }
        )


class SideBySideWindow(Window):
    """A `Window` with two registers for each member. Every move takes one cycle."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, design = self._layout, self._layout.design
        # Decoded before the delay: each of these goes to every bit of every plane.
        moves = registered(m, self.move != Move.STAY, "moves", WINDOW_LATENCY)
        loads = registered(m, self.move == Move.NEXT_FRAME, "loads", WINDOW_LATENCY)
        wraps = registered(m, self.move == Move.NEXT_ROW, "wraps", WINDOW_LATENCY)
        m.d.comb += self.settled.eq(1)

        for member in range(design.members):
            width = layout.pixel_beats * layout.pixels_per_beat
            loading = Signal(width, name=f"loading_{member}", reset_less=True)
            with m.If(self.planes.valid):
                m.d.sync += loading.eq(Cat(loading, self.planes.p[member])[-width:])

            plane = Signal(design.frame_pixels, name=f"plane_{member}", reset_less=True)
            # No tap sees what enters at the far end, so it is whatever saves a multiplexer.
            moved = [Cat(plane[by:], loading[len(plane) - by :]) for by in design.window_shifts]
            with m.If(moves):
                m.d.sync += plane.eq(Mux(loads, loading, select(wraps, moved or [loading])))
            m.d.comb += self.bits[member].eq(plane)
        return m


class InTurnWindow(Window):
    """A `Window` with one register, fed from a frame RAM. A move takes a cycle for each pixel."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, design = self._layout, self._layout.design
        # A frame of one beat is read in the very cycle that it is written.
        frames = TiledRam(
            *layout.frame_ram, latency=WINDOW_LATENCY, transparent=layout.pixel_beats == 1
        )
        m.submodules.frames = frames
        (port,) = frames.ports

        # The two frames interleave, so that an address needs no adder.
        write_beat, write_frame = Counter(layout.pixel_beats, "write_beat"), Signal()
        read_beat, read_frame = Counter(layout.pixel_beats, "read_beat"), Signal(init=1)
        pixel = Counter(layout.pixels_per_beat, "pixel")
        member = Counter(design.members, "member")
        m.d.comb += [
            port.write_address.eq(Cat(write_frame, write_beat.value)),
            port.write_data.eq(self.planes.p),
            port.write.eq(self.planes.valid),
            port.read_address.eq(Cat(read_frame, read_beat.value)),
        ]
        with m.If(self.planes.valid):
            write_beat.advance(m)
            m.d.sync += write_frame.eq(write_frame ^ write_beat.last)

        span = design.window_span
        shifts_left = Signal(range(design.frame_pixels + 1))
        with m.If(~self.settled):
            m.d.sync += [shifts_left.eq(shifts_left - 1), self.settled.eq(shifts_left == 1)]
            pixel.advance(m)
            with m.If(pixel.last):
                read_beat.advance(m)
        with m.Elif(self.move != Move.STAY):
            m.d.sync += self.settled.eq(0)
            with m.Switch(self.move):
                with m.Case(Move.RIGHT, Move.NEXT_ROW):
                    wraps = self.move == Move.NEXT_ROW
                    m.d.sync += shifts_left.eq(select(wraps, design.window_shifts or [0]))
                with m.Default():
                    m.d.sync += shifts_left.eq(span)
                    pixel.restart(m)
                    read_beat.restart(m)
                    with m.If(self.move == Move.NEXT_MEMBER):
                        member.advance(m)
                    with m.Else():
                        member.restart(m)
                        m.d.sync += read_frame.eq(~read_frame)

        beat = self.planes.p.shape()(port.read_data)
        members_bits = select(registered(m, member.value, "member", WINDOW_LATENCY), list(beat))
        bit = select(registered(m, pixel.value, "pixel", WINDOW_LATENCY), list(members_bits))
        plane = Signal(span, reset_less=True)
        with m.If(registered(m, ~self.settled, "shifts", WINDOW_LATENCY)):
            m.d.sync += plane.eq(Cat(plane[1:], bit))
        m.d.comb += self.bits[0].eq(plane)
        return m
