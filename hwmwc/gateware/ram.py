"""Table memory, built block by block so that its size in hardware is the layout's count."""

from typing import Any

import numpy as np
from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hwmwc.gateware.idioms import registered, select
from hwmwc.layout import Layout

# Nothing uses what is read from an address while it is written. Saying so spares the logic that
# synthesis would add to define it.
BLOCK_RAM_ATTRIBUTES = {"ram_style": "block", "no_rw_check": 1}


def ram_port(depth: int, width: int) -> wiring.Signature:
    """One address for reading and writing, as a single-port RAM has."""
    return wiring.Signature(
        {
            "address": Out(range(depth)),
            "write": Out(1),
            "write_data": Out(width),
            "read_data": In(width),
        }
    )


class TableRam(wiring.Component):
    """The tables of one or two lanes, each with a port of its own in `ports`.

    `contents` is `[lanes, depth, width]` bits. A read takes 1 cycle, and is undefined on a port
    that writes. There is no back-pressure.
    """

    ports: Any

    def __init__(self, layout: Layout, lanes: int, contents: NDArray[np.uint8] | None) -> None:
        self._layout = layout
        self._contents = contents
        port = ram_port(layout.lane_depth, layout.design.row_bits)
        super().__init__({"ports": In(port).array(lanes)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes, width = len(self.ports), self._layout.design.row_bits
        depth = lanes * self._layout.lane_depth
        tiling = self._layout.tiling(lanes)

        # Two lanes interleave their rows. High address bits choose among stacked blocks.
        addresses = [Cat(Const(i, lanes - 1), port.address) for i, port in enumerate(self.ports)]
        low_bits = (tiling.depth - 1).bit_length()
        levels: list[list[Value]] = [[] for _ in self.ports]
        for level, top in enumerate(range(0, depth, tiling.depth)):
            rows = slice(top, min(top + tiling.depth, depth))
            slices = []
            for left in range(0, width, tiling.width):
                columns = slice(left, min(left + tiling.width, width))
                slices.append(block := self._block(m, f"block_{top}_{left}", rows, columns))
                for inner, outer, address in zip(block, self.ports, addresses, strict=True):
                    chosen = address[low_bits:] == level if tiling.stacked > 1 else 1
                    m.d.comb += [
                        inner.address.eq(address),
                        inner.write.eq(outer.write & chosen),
                        inner.write_data.eq(outer.write_data[columns]),
                    ]
            for lane, words in enumerate(levels):
                words.append(Cat(block[lane].read_data for block in slices))

        for lane, (port, address) in enumerate(zip(self.ports, addresses, strict=True)):
            high = address[low_bits:]
            level_read = registered(m, high, f"level_{lane}") if tiling.stacked > 1 else high
            m.d.comb += port.read_data.eq(select(level_read, levels[lane]))
        return m

    def _block(self, m: Module, name: str, rows: slice, columns: slice) -> list[Any]:
        """Add one RAM block, and return its ports."""
        depth, width = rows.stop - rows.start, columns.stop - columns.start
        signature = ram_port(depth, width)
        ports = [signature.create(path=(name, str(lane))) for lane in range(len(self.ports))]
        if self._layout.ram.primitive:
            m.submodules[name] = self._spram(m, *ports)
            return ports

        init: list[int] = []
        if self._contents is not None:
            interleaved = self._contents[..., columns].swapaxes(0, 1).reshape(-1, width)
            packed = np.packbits(interleaved[rows], axis=1, bitorder="little")
            init = [int.from_bytes(row, "little") for row in packed]
        memory = Memory(shape=width, depth=depth, init=init, attrs=BLOCK_RAM_ATTRIBUTES)
        m.submodules[name] = memory
        for port in ports:
            write, read = memory.write_port(), memory.read_port()
            m.d.comb += [
                write.addr.eq(port.address),
                write.data.eq(port.write_data),
                write.en.eq(port.write),
                read.addr.eq(port.address),
                port.read_data.eq(read.data),
            ]
        return ports

    def _spram(self, m: Module, port: Any) -> Instance:
        ((depth, width),) = self._layout.ram.shapes
        address, written, read = Signal(range(depth)), Signal(width), Signal(width)
        m.d.comb += [address.eq(port.address), written.eq(port.write_data), port.read_data.eq(read)]
        return Instance(
            self._layout.ram.primitive,
            i_CLOCK=ClockSignal(),
            i_ADDRESS=address,
            i_DATAIN=written,
            o_DATAOUT=read,
            i_WREN=port.write,
            i_MASKWREN=Const(0b1111, 4),
            i_CHIPSELECT=Const(1, 1),
            i_STANDBY=Const(0, 1),
            i_SLEEP=Const(0, 1),
            i_POWEROFF=Const(1, 1),  # active low
        )
