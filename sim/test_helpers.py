import cocotb
import pytest
from amaranth import Assert, Module, Mux
from amaranth.lib import wiring
from cocotb.triggers import Timer

from hwmwc.gateware.verilog import to_verilog
from sim.formal import prove
from sim.icarus import bench_context, run_bench


class Counter(wiring.Component):
    """Counts from 0 to 9 and round again."""

    count: wiring.Out(4)

    def __init__(self, never=None):
        self.never = never
        super().__init__()

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.count.eq(Mux(self.count == 9, 0, self.count + 1))
        if self.never is not None:
            m.d.comb += Assert(self.count != self.never)
        return m


def test_a_proof_passes_fails_or_is_undecided(tmp_path):
    assert prove(Counter(never=12), tmp_path)
    assert not prove(Counter(never=7), tmp_path)
    with pytest.raises(AssertionError, match="neither"):
        prove(Counter(never=7), tmp_path, depth=3)


def test_a_design_without_assertions_is_not_proved(tmp_path):
    with pytest.raises(OSError, match="yosys failed: ERROR: Assertion failed"):
        prove(Counter(), tmp_path)


@cocotb.test()
async def starts_at(dut):
    await Timer(1, "ns")
    assert dut.count.value == bench_context()["count"]


def test_a_bench_fails_unless_a_test_runs_and_passes(tmp_path):
    arguments = ("sim.test_helpers", to_verilog(Counter(), "counter"), "counter", tmp_path)
    run_bench(*arguments, count=0)
    with pytest.raises((AssertionError, SystemExit)):
        run_bench(*arguments, count=1)
    with pytest.raises((AssertionError, SystemExit)):
        run_bench(*arguments, tests="misspelt", count=0)
