"""An engine: the lanes that look up one member's tuples."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hwmwc.gateware.adders import AdderTree, lane_sums, sliced_row
from hwmwc.gateware.idioms import registered, select
from hwmwc.gateware.locality import ram_order
from hwmwc.gateware.ram import TiledRam
from hwmwc.layout import ADDRESS_LATENCY, WINDOW_LATENCY, Layout, ceil_div


def lookup(layout: Layout) -> data.StructLayout:
    """Every lane reads its `table`th table, at `address` if `direct` and else where its taps say.

    All lanes are summed, or with `single` only `lane`. On a `last_turn`, lanes past the member's
    last tuple are left out.
    """
    return data.StructLayout(
        {
            "table": range(layout.lane_tuples),
            "direct": 1,
            "address": layout.design.tuple_size,
            "last_turn": 1,
            "single": 1,
            "lane": range(layout.lanes),
        }
    )


def _by_lane(layout: Layout, engine: int, per_tuple: NDArray) -> NDArray:
    """`[members, tuples, ...]` as one engine's `[lanes, lane_tuples, ...]`, padded with zeros."""
    mine = per_tuple[engine * layout.passes : (engine + 1) * layout.passes]
    padded = np.zeros((layout.passes, layout.turns * layout.lanes, *mine.shape[2:]), mine.dtype)
    padded[:, : layout.design.tuples] = mine
    return padded.reshape(layout.lane_tuples, layout.lanes, *mine.shape[2:]).swapaxes(0, 1)


class Engine(wiring.Component):
    """Carries out a `lookup` every cycle, with `window` following `WINDOW_LATENCY` cycles later.

    `row` gives the row of a `single` lookup after `layout.lookup_latency` cycles, and `sums`
    gives the lanes' sum a cycle after that. `write` has a bit for each lane, which stores
    `write_row` at the address of the lookup `ADDRESS_LATENCY` cycles before. No back-pressure.
    """

    lookup: Any
    window: Signal
    write: Signal
    write_row: Any
    row: Any
    sums: Any

    def __init__(self, layout: Layout, number: int, tables: NDArray[np.uint8] | None) -> None:
        self._layout = layout
        self._ram_order = ram_order(layout, number)
        self._taps = _by_lane(layout, number, layout.design.tap_offsets).tolist()
        self._cells = None if tables is None else _by_lane(layout, number, tables)
        super().__init__(
            {
                "lookup": In(lookup(layout)),
                "window": In(layout.design.window_span),
                "write": In(layout.lanes),
                "write_row": In(sliced_row(layout)),
                "row": Out(sliced_row(layout)),
                "sums": Out(lane_sums(layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout = self._layout
        with_window = registered(m, self.lookup, "with_window", WINDOW_LATENCY)
        with_taps = registered(m, with_window, "with_taps")
        at_ram = registered(m, with_taps, "at_ram", ADDRESS_LATENCY - WINDOW_LATENCY - 1)
        lanes_on_last_turn = (layout.design.tuples - 1) % layout.lanes + 1

        rows = []
        for group in self._ram_order:
            ram = TiledRam(
                layout.ram,
                len(group) * layout.lane_depth,
                layout.design.row_bits,
                ports=len(group),
                latency=layout.ram_latency,
                contents=self._contents(group),
            )
            m.submodules[f"ram_{group.start}"] = ram
            for lane, port in zip(group, ram.ports, strict=True):
                tapped = self._tap(m, lane, with_window.table, with_taps.table)
                address = Mux(with_taps.direct, with_taps.address, tapped)
                # Lanes that share a RAM interleave their rows.
                side = Const(lane - group.start, len(group) - 1)
                address = Cat(side, registered(m, address, f"address_{lane}"), at_ram.table)
                m.d.comb += [
                    port.read_address.eq(address),
                    port.write_address.eq(address),
                    port.write.eq(self.write[lane]),
                    port.write_data.eq(self.write_row),
                ]
                muted = at_ram.single & (at_ram.lane != lane)
                if lane >= lanes_on_last_turn:
                    muted |= at_ram.last_turn
                # Muting is the register's own reset, so reading back a row needs no multiplexer.
                muted = registered(m, muted, f"muted_{lane}", layout.ram_latency)
                cells = Mux(muted, 0, port.read_data)
                rows.append(registered(m, cells, f"cells_{lane}"))
        m.submodules.adders = adders = AdderTree(layout)
        m.d.comb += [port.eq(row) for port, row in zip(adders.rows, rows, strict=True)]
        m.d.comb += [self.row.eq(adders.lone_row), self.sums.eq(adders.sums)]
        return m

    def _contents(self, lanes: range) -> NDArray[np.uint8] | None:
        if self._cells is None:
            return None
        design = self._layout.design
        cells = self._cells[lanes.start : lanes.stop].reshape(len(lanes), -1, 1, design.capacity)
        bits = np.unpackbits(cells, axis=2, count=design.cell_bits, bitorder="little")
        return bits.swapaxes(0, 1).reshape(-1, design.row_bits)

    def _tap(self, m: Module, lane: int, table: Value, table_next_cycle: Value) -> Value:
        """The address that the lane's taps form, a cycle after `window`."""
        options = [Cat(self.window[tap] for tap in taps) for taps in self._taps[lane]]
        # The multiplexer is split evenly over two cycles.
        early_bits = ceil_div(len(table), 2)
        group = 1 << early_bits
        shortlist = [
            registered(m, select(table, options[first : first + group]), f"taps_{lane}_{first}")
            for first in range(0, len(options), group)
        ]
        return select(table_next_cycle[early_bits:], shortlist)
