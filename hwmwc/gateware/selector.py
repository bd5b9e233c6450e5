"""The bit-plane selector."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hwmwc.design import Neighbour, Ordered, Plane, Random, Threshold
from hwmwc.gateware.idioms import registered, select
from hwmwc.layout import Layout


def numbered_pixels(layout: Layout) -> stream.Signature:
    """A beat of pixels, and its number within the frame."""
    pixels = data.ArrayLayout(layout.design.pixel_bits, layout.pixels_per_beat)
    payload = data.StructLayout({"pixels": pixels, "beat": range(layout.pixel_beats)})
    return stream.Signature(payload, always_ready=True)


def plane_bits(layout: Layout) -> stream.Signature:
    """For each member, its plane's bit for each pixel of a beat."""
    payload = data.ArrayLayout(layout.pixels_per_beat, layout.design.members)
    return stream.Signature(payload, always_ready=True)


class Selector(wiring.Component):
    """Turns each beat of `pixels` into every member's bits on `planes`.

    The latency is 2 cycles. Neither stream has back-pressure: the sweep admits a beat only when
    the window has room for it.
    """

    pixels: Any
    planes: Any

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__({"pixels": In(numbered_pixels(layout)), "planes": Out(plane_bits(layout))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        design = self._layout.design
        valid = registered(m, self.pixels.valid, "valid", reset=True)
        pixels = list(registered(m, self.pixels.p.pixels, "pixels"))
        codes = [self._encode(pixel) for pixel in pixels]

        # Neighbour planes look back along the stream.
        reach = max(self._distance(plane) for plane in design.planes)
        earlier = [Signal(design.pixel_bits, name=f"earlier_{i}") for i in range(reach)]
        seen = earlier + pixels
        with m.If(valid):
            m.d.sync += [old.eq(new) for old, new in zip(earlier, seen[len(pixels) :], strict=True)]

        bits: list[Value]
        for member, plane in enumerate(design.planes):
            match plane:
                case Ordered(bit):
                    bits = [code[bit - 1] for code in codes]
                case Random(template):
                    chosen = self._per_pixel(m, template - 1, f"template_{member}")
                    bits = [select(i, list(code)) for i, code in zip(chosen, codes, strict=True)]
                case Threshold(level):
                    bits = [pixel > level for pixel in pixels]
                case Neighbour(dy, dx):
                    mask = self._per_pixel(m, self._inside(dy, dx), f"inside_{member}")
                    others = seen[reach - self._distance(plane) :]
                    bits = [i & (u > v) for i, u, v in zip(mask, pixels, others, strict=False)]
            m.d.comb += self.planes.p[member].eq(registered(m, Cat(bits), f"plane_{member}"))
        m.d.sync += self.planes.valid.eq(valid)
        return m

    def _encode(self, pixel: Value) -> Value:
        code = self._layout.design.code
        if code == "gray":
            return pixel ^ pixel[1:]
        return (pixel + 3)[: len(pixel)] if code == "excess3" else pixel

    def _distance(self, plane: Plane) -> int:
        """How many pixels earlier in the stream the plane's neighbour comes."""
        columns = self._layout.design.frame_shape[1]
        return plane.dy * columns + plane.dx if isinstance(plane, Neighbour) else 0

    def _inside(self, dy: int, dx: int) -> NDArray[np.int64]:
        """1 for the pixels whose neighbour is in the frame."""
        inside = np.zeros(self._layout.design.frame_shape, np.int64)
        inside[dy:, max(dx, 0) : inside.shape[1] + min(dx, 0)] = 1
        return inside

    def _per_pixel(self, m: Module, constants: NDArray[np.int64], name: str) -> list[Value]:
        """The `constants` (one for each pixel of the frame) that go with the registered pixels."""
        beats, width = self._layout.pixel_beats, self._layout.pixels_per_beat
        rows = np.resize(constants, (beats, width)).tolist()
        shape = data.ArrayLayout(max(int(constants.max()).bit_length(), 1), width)
        if beats == 1:
            return [Const(value, shape.elem_shape) for value in rows[0]]
        # In logic, so that the blocks stay free for tables.
        rom = Memory(shape=shape, depth=beats, init=rows, attrs={"rom_style": "logic"})
        m.submodules[name] = rom
        port = rom.read_port()
        m.d.comb += port.addr.eq(self.pixels.p.beat)
        return list(port.data)
