"""Memory built block by block, so that its size in hardware is exactly the layout's count."""

from typing import Any

import numpy as np
from amaranth import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hwmwc.gateware.idioms import registered, select
from hwmwc.layout import RamKind

# Nothing uses what is read from an address while it is written. Saying so spares the logic that
# synthesis would add to define it.
BLOCK_RAM_ATTRIBUTES = {"ram_style": "block", "no_rw_check": 1}


def _port(depth: int, width: int) -> wiring.Signature:
    return wiring.Signature(
        {
            "read_address": Out(range(depth)),
            "read_data": In(width),
            "write_address": Out(range(depth)),
            "write_data": Out(width),
            "write": Out(1),
        }
    )


class TiledRam(wiring.Component):
    """A `depth` x `width` RAM from blocks of `kind`, starting with the bits in `contents`.

    Each of `ports` reads and writes. Its two addresses must be one and the same in a RAM of two
    ports or of a single-port kind. A read takes `latency` cycles, and is undefined at an address
    being written unless `transparent`. There is no back-pressure.
    """

    ports: Any

    def __init__(
        self,
        kind: RamKind,
        depth: int,
        width: int,
        *,
        ports: int = 1,
        latency: int = 1,
        transparent: bool = False,
        contents: NDArray[np.uint8] | None = None,
    ) -> None:
        self._kind, self._depth, self._width = kind, depth, width
        self._latency, self._transparent, self._contents = latency, transparent, contents
        super().__init__({"ports": In(_port(depth, width)).array(ports)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        tiling = self._kind.tile(self._depth, self._width, len(self.ports))
        # The address bits above these choose among stacked blocks.
        low_bits = (tiling.depth - 1).bit_length()
        levels: list[list[Value]] = [[] for _ in self.ports]
        for level, top in enumerate(range(0, self._depth, tiling.depth)):
            rows = slice(top, min(top + tiling.depth, self._depth))
            blocks = []
            for left in range(0, self._width, tiling.width):
                columns = slice(left, min(left + tiling.width, self._width))
                blocks.append(self._block(m, f"block_{top}_{left}", rows, columns))
                for inner, outer in zip(blocks[-1], self.ports, strict=True):
                    chosen = outer.write_address[low_bits:] == level if tiling.stacked > 1 else 1
                    m.d.comb += [
                        inner.read_address.eq(outer.read_address),
                        inner.write_address.eq(outer.write_address),
                        inner.write_data.eq(outer.write_data[columns]),
                        inner.write.eq(outer.write & chosen),
                    ]
            for i, words in enumerate(levels):
                word = Cat(block[i].read_data for block in blocks)
                words.append(registered(m, word, f"word_{i}_{level}", self._latency - 1))

        for i, port in enumerate(self.ports):
            level_read = port.read_address[low_bits:]
            if tiling.stacked > 1:
                level_read = registered(m, level_read, f"level_{i}", self._latency)
            m.d.comb += port.read_data.eq(select(level_read, levels[i]))
        return m

    def _block(self, m: Module, name: str, rows: slice, columns: slice) -> list[Any]:
        """Add one RAM block, and return its ports."""
        depth, width = rows.stop - rows.start, columns.stop - columns.start
        ports = [_port(depth, width).create(path=(name, str(i))) for i in range(len(self.ports))]
        if self._kind.primitive:
            m.submodules[name] = self._spram(m, *ports)
            return ports

        init: list[int] = []
        if self._contents is not None:
            packed = np.packbits(self._contents[rows, columns], axis=1, bitorder="little")
            init = [int.from_bytes(row, "little") for row in packed]
        memory = Memory(shape=width, depth=depth, init=init, attrs=BLOCK_RAM_ATTRIBUTES)
        m.submodules[name] = memory
        for port in ports:
            write = memory.write_port()
            read = memory.read_port(transparent_for=[write] if self._transparent else [])
            m.d.comb += [
                write.addr.eq(port.write_address),
                write.data.eq(port.write_data),
                write.en.eq(port.write),
                read.addr.eq(port.read_address),
                port.read_data.eq(read.data),
            ]
        return ports

    def _spram(self, m: Module, port: Any) -> Instance:
        ((depth, width),) = self._kind.shapes
        address, written, read = Signal(range(depth)), Signal(width), Signal(width)
        m.d.comb += [
            address.eq(port.read_address),
            written.eq(port.write_data),
            port.read_data.eq(read),
        ]
        return Instance(
            self._kind.primitive,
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
