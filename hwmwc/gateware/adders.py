"""The adder tree that sums an engine's lanes, for all classes at once."""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwmwc.layout import ADDER_LEVELS_PER_STAGE, Layout


def sliced_row(layout: Layout) -> data.ArrayLayout:
    """A row as the RAMs hold it: `row[bit][slot]`, so that one wide gate serves all classes."""
    return data.ArrayLayout(layout.design.capacity, layout.design.cell_bits)


def lane_sums(layout: Layout) -> data.ArrayLayout:
    """For each class slot, the sum of the lanes' cells."""
    return data.ArrayLayout(layout.lane_sum_bits, layout.design.capacity)


class _Term(NamedTuple):
    """A bit for every class, and the middle of the rows that it comes from."""

    origin: float
    bits: Value


class AdderTree(wiring.Component):
    """Sums `rows` with carry-save adders, which need no carry chain until only two are left.

    When all rows but one are zero, `lone_row` gives that one after `layout.adder_stages` cycles.
    `sums` takes a cycle more. There is no back-pressure.
    """

    rows: Any
    lone_row: Any
    sums: Any

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__(
            {
                "rows": In(sliced_row(layout)).array(layout.lanes),
                "lone_row": Out(sliced_row(layout)),
                "sums": Out(lane_sums(layout)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, design = self._layout, self._layout.design
        # columns[w] holds the terms of weight 2**w.
        columns: list[list[_Term]] = [[] for _ in range(layout.lane_sum_bits)]
        for weight in range(design.cell_bits):
            columns[weight] = [_Term(i, row[weight]) for i, row in enumerate(self.rows)]

        for level, counts in enumerate(layout.adder_plan, 1):
            ends_stage = level % ADDER_LEVELS_PER_STAGE == 0 or level == len(layout.adder_plan)
            carries: list[_Term] = []
            for weight, count in enumerate(counts):
                terms, kept = columns[weight], carries + columns[weight][3 * count :]
                carries = []
                for first in range(0, 3 * count, 3):
                    (_, a), (origin, b), (_, c) = terms[first : first + 3]
                    kept.append(_Term(origin, a ^ b ^ c))
                    carries.append(_Term(origin, a & b | c & (a | b)))
                # Sorted, so that each adder takes terms from neighbouring RAMs.
                columns[weight] = []
                for i, (origin, bits) in enumerate(sorted(kept, key=lambda term: term.origin)):
                    held = Signal(len(bits), name=f"sum_{level}_{weight}_{i}", reset_less=True)
                    m.d["sync" if ends_stage else "comb"] += held.eq(bits)
                    columns[weight].append(_Term(origin, held))

        zero = Const(0, design.capacity)
        pairs = [[*(term.bits for term in terms), zero, zero][:2] for terms in columns]
        # A lone row never carries, so each of its bits is in one term or the other.
        m.d.comb += self.lone_row.eq(Cat(a | b for a, b in pairs[: design.cell_bits]))
        sums = Signal.like(self.sums, name="lane_sums", reset_less=True)
        for slot in range(design.capacity):
            augend, addend = (Cat(pair[i][slot] for pair in pairs) for i in range(2))
            m.d.sync += sums[slot].eq(augend + addend)
        m.d.comb += self.sums.eq(sums)
        return m
