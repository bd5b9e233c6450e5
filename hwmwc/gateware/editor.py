"""Everything that changes or reads back the tables: learning, forgetting and the table port."""

from functools import reduce
from operator import and_, or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwmwc.gateware.adders import sliced_row
from hwmwc.gateware.engine import lookup
from hwmwc.gateware.idioms import Counter, registered
from hwmwc.gateware.ports import TableOp, table_command
from hwmwc.gateware.sweep import step
from hwmwc.layout import Layout


class _Cursor:
    """Walks the tuples in order, to find a row's engine, lane and table with no divider."""

    def __init__(self, layout: Layout) -> None:
        self.number = Counter(layout.design.members * layout.design.tuples, "cursor")
        self.engine = Counter(layout.engines, "cursor_engine")
        self.table = Counter(layout.lane_tuples, "cursor_table")
        self.lane = Counter(layout.lanes, "cursor_lane")
        self._in_member = Counter(layout.design.tuples, "cursor_in_member")

    def advance(self, m: Module) -> None:
        for counter in (self.number, self._in_member, self.lane):
            counter.advance(m)
        with m.If(self.lane.last | self._in_member.last):
            self.lane.restart(m)
            self.table.advance(m)
            with m.If(self.table.last):
                self.engine.advance(m)


class Editor(wiring.Component):
    """Carries out table `commands`, answering reads on `rows`, and learns `steps`.

    Each is a read-modify-write through the engines' own pipeline. While `busy`, the editor holds
    one address on `lookup`, reads a lane a cycle from `read_rows`, and writes it back through
    `write` and `write_rows`. It moves on only after the last write, so lookups that hit one cell
    in a row all count, and one RAM port is enough.

    A command or step is acknowledged once it is done: about `layout.lookup_latency + 4` cycles,
    plus one for each further lane or tuple passed over. FORGET repeats that for each address of
    a lane. `rows` holds while stalled. A row past the last reads as zero and is never written.
    """

    commands: Any
    rows: Any
    steps: Any
    busy: Signal
    lookup: Any
    read_rows: Any
    write: Any
    write_rows: Any

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__(
            {
                "commands": In(stream.Signature(table_command(layout.design))),
                "rows": Out(stream.Signature(layout.design.row_bits)),
                "steps": In(stream.Signature(step(layout))),
                "busy": Out(1),
                "lookup": Out(lookup(layout)),
                "read_rows": In(sliced_row(layout)).array(layout.engines),
                "write": Out(layout.lanes).array(layout.engines),
                "write_rows": Out(sliced_row(layout)).array(layout.engines),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, design, command = self._layout, self._layout.design, self.commands.p
        learning, forgetting, writing, reading, in_range = (
            Signal(name=name)
            for name in ("learning", "forgetting", "writing", "reading", "in_range")
        )
        all_lanes = learning | forgetting
        cursor = _Cursor(layout)
        wanted_tuple = command.row[design.tuple_size :]
        forget_row = Counter(layout.lane_depth, "forget_row")
        read_lane, write_lane = (
            Counter(layout.lanes, "read_lane"),
            Counter(layout.lanes, "write_lane"),
        )

        table = Mux(forgetting, forget_row.value[design.tuple_size :], cursor.table.value)
        m.d.comb += [
            self.lookup.table.eq(Mux(learning, self.steps.p.table, table)),
            self.lookup.direct.eq(~learning),
            self.lookup.address.eq(Mux(forgetting, forget_row.value, command.row)),
            self.lookup.single.eq(1),
            self.lookup.lane.eq(Mux(all_lanes, read_lane.value, cursor.lane.value)),
        ]

        fetching = Signal()
        fetched = registered(m, fetching, "fetched", layout.lookup_latency, reset=True)
        with m.FSM():
            with m.State("idle"):
                m.d.sync += [
                    learning.eq(~self.commands.valid),
                    forgetting.eq(self.commands.valid & (command.op == TableOp.FORGET)),
                    writing.eq(self.commands.valid & (command.op == TableOp.WRITE)),
                    reading.eq(self.commands.valid & (command.op == TableOp.READ)),
                    in_range.eq(wanted_tuple < design.members * design.tuples),
                ]
                with m.If(self.commands.valid | self.steps.valid):
                    m.d.sync += self.busy.eq(1)
                    m.next = "seek"
            with m.State("seek"):
                with m.If(all_lanes | ~in_range | (cursor.number.value == wanted_tuple)):
                    m.next = "fetch"
                with m.Else():
                    cursor.advance(m)
            with m.State("fetch"):
                m.d.comb += fetching.eq(1)
                with m.If(all_lanes):
                    read_lane.advance(m)
                with m.If(read_lane.last | ~all_lanes):
                    m.next = "store"
            with m.State("store"), m.If(fetched & (write_lane.last | ~all_lanes)):
                m.next = "finish"
                with m.If(forgetting):
                    forget_row.advance(m)
                    with m.If(~forget_row.last):
                        m.next = "fetch"
            with m.State("finish"), m.If(~(reading & self.rows.valid)):
                m.d.comb += [self.steps.ready.eq(learning), self.commands.ready.eq(~learning)]
                m.d.sync += self.busy.eq(0)
                m.next = "idle"
        with m.If(fetched & all_lanes):
            write_lane.advance(m)

        # These settle long before a row arrives, and spread over the whole chip.
        tag = self.steps.p.tag
        slot = registered(m, Mux(learning, tag.slot, command.slot), "slot")
        marks = registered(m, forgetting | learning & ~tag.damaged, "marks")
        one_hot = Cat(marks & (slot == i) for i in range(design.capacity))
        marked = registered(m, one_hot, "marked")
        given = Cat(command.cells[bit :: design.cell_bits] for bit in range(design.cell_bits))
        lane = Mux(all_lanes, write_lane.value, cursor.lane.value)

        found = []
        for engine, stored in enumerate(self.write_rows):
            here = registered(m, in_range & (cursor.engine.value == engine), f"here_{engine}")
            with m.If(fetched & (all_lanes | writing & here)):
                m.d.sync += self.write[engine].eq(1 << lane)
            with m.Else():
                m.d.sync += self.write[engine].eq(0)
            changed = Signal.like(stored, name=f"changed_{engine}", reset_less=True)
            with m.If(fetched):
                counted = _count(list(self.read_rows[engine]), marked, forgetting)
                m.d.sync += changed.eq(Mux(writing, given, counted))
            m.d.comb += stored.eq(changed)
            found.append(Mux(here, changed.as_value(), 0))

        with m.If(self.rows.ready):
            m.d.sync += self.rows.valid.eq(0)
        with m.If(self.commands.ready & reading):
            sliced = Signal(design.row_bits)
            m.d.comb += sliced.eq(reduce(or_, found))
            cells = Cat(sliced[i :: design.capacity] for i in range(design.capacity))
            m.d.sync += [self.rows.payload.eq(cells), self.rows.valid.eq(1)]
        return m


def _count(bits: list[Value], marked: Value, forgetting: Value) -> Value:
    """A sliced row with its `marked` cells counted up to saturation, or cleared if `forgetting`."""
    carry = marked & ~reduce(and_, bits)
    result = []
    for bit in bits:
        result.append(Mux(forgetting, bit & ~marked, bit ^ carry))
        carry &= bit
    return Cat(result)
