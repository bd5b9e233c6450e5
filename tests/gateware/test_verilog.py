import re

import pytest
from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from hwmwc.gateware.verilog import to_verilog


class Rom(wiring.Component):
    def __init__(self, depth, width=8):
        self.depth = depth
        super().__init__({"address": wiring.In(range(depth)), "data": wiring.Out(width)})

    def elaborate(self, platform):
        m = Module()
        attrs = {"ram_style": "block", "no_rw_check": 1}
        m.submodules.rom = rom = Memory(shape=8, depth=self.depth, init=[7] * 100, attrs=attrs)
        port = rom.read_port()
        m.d.comb += [port.addr.eq(self.address), self.data.eq(port.data)]
        return m


@pytest.mark.parametrize(("depth", "blocks"), [(128, [64, 64]), (130, [64, 64, 2])])
def test_a_memory_keeps_its_attributes_and_contents_in_short_blocks(depth, blocks):
    verilog = to_verilog(Rom(depth), "top")
    assert '(* ram_style = "block" *)' in verilog
    assert "no_rw_check" in verilog
    initials = re.findall(r"initial begin\n(.*?)  end", verilog, re.DOTALL)
    assert [block.count("\n") for block in initials] == blocks
    assert verilog.count("= 8'h07;") == 100


def test_too_wide_a_signal_is_a_plain_error():
    with pytest.raises(ValueError, match="over 65,536 bits"):
        to_verilog(Rom(128, width=65_537), "top")
