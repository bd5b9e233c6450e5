"""The core behind AXI4-Stream and AXI4-Lite."""

import numpy as np
from amaranth import ClockDomain, Module
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from hwmwc.gateware.axi_framer import AxiFramer
from hwmwc.gateware.axi_lite import AxiLite
from hwmwc.gateware.axi_map import AxiWidths
from hwmwc.gateware.axi_registers import AxiRegisters
from hwmwc.gateware.core import Core
from hwmwc.layout import Layout


class AxiCore(wiring.Component):
    """A `Core` with flat ports under the names from which vendor tools infer interfaces.

    `aclk` and the synchronous `aresetn` drive everything. `s_axis_*` takes a packet of pixels a
    frame, `m_axis_*` gives a packet of scores for it, with `tuser` set if it was damaged, and
    `s_axi_*` reaches the registers of `axi_map`. The streams add no latency to the core's, and
    pass its back-pressure straight on. Unless `learnable`, learning is refused.
    """

    def __init__(
        self, layout: Layout, tables: NDArray[np.uint8] | None = None, *, learnable: bool
    ) -> None:
        self._widths = AxiWidths(layout)
        self._core = Core(layout, tables)
        self._framer = AxiFramer(layout)
        self._lite = AxiLite(self._widths.address)
        self._registers = AxiRegisters(layout, learnable=learnable)
        self._buses = {"s_axis": self._framer.bus, "s_axi": self._lite.bus}
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                **{
                    f"{prefix}_{name}": member
                    for prefix, bus in self._buses.items()
                    for name, member in bus.signature.members.items()
                },
                "m_axis_tdata": Out(self._widths.score_data),
                "m_axis_tlast": Out(1),
                "m_axis_tuser": Out(1),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain(local=True)
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.core = core = self._core
        m.submodules.framer = framer = self._framer
        m.submodules.lite = self._lite
        m.submodules.registers = registers = self._registers

        for prefix, bus in self._buses.items():
            for name, member in bus.signature.members.items():
                port, inner = getattr(self, f"{prefix}_{name}"), getattr(bus, name)
                m.d.comb += inner.eq(port) if member.flow == In else port.eq(inner)

        wiring.connect(m, framer.pixels, core.pixels)
        wiring.connect(m, self._lite.access, registers.access)
        wiring.connect(m, registers.commands, core.commands)
        wiring.connect(m, core.rows, registers.rows)
        m.d.comb += [
            framer.learn.eq(registers.learn),
            framer.slot.eq(registers.slot),
            framer.hold.eq(registers.hold),
            registers.frames.valid.eq(framer.finished),
            registers.frames.payload.eq(framer.pixels.p.tag),
            registers.idle.eq(framer.idle & core.idle),
        ]

        scores = core.scores
        m.d.comb += [
            self.m_axis_tvalid.eq(scores.valid),
            scores.ready.eq(self.m_axis_tready),
            self.m_axis_tlast.eq(scores.p.last),
            self.m_axis_tuser.eq(scores.p.damaged),
        ]
        for index, score in enumerate(scores.p.scores):
            m.d.comb += self.m_axis_tdata.word_select(index, self._widths.score).eq(score)
        return m
