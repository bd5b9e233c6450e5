"""A SerialDevice at its pins, driven by the real driver through cocotbext-uart.

The context gives the `model`, whether the device starts `loaded` with it, `frames`, `clock_hz`,
and the host's `baud`. Only `clk`, `rst`, `rx` and `tx` are touched, so a netlist will do.
"""

import logging

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, Timer
from cocotbext.uart import UartSink, UartSource

from hwmwc.device import connect
from hwmwc.model import reference
from hwmwc.protocol import LINE_BITS
from sim.icarus import bench_context


class Pins:
    """A transport whose time is the simulation's."""

    name = "the pins"

    def __init__(self, dut, baud):
        self.bytes_per_second = baud / LINE_BITS
        self._source, self._sink = UartSource(dut.rx, baud=baud), UartSink(dut.tx, baud=baud)
        self._source.log.setLevel(logging.WARNING)
        self._sink.log.setLevel(logging.WARNING)

    @resume
    async def write(self, data):
        await self._source.write(data)

    @resume
    async def read(self, wanted):
        await Timer(round(2e9 / self.bytes_per_second), "ns")
        return bytes(self._sink.read_nowait())

    @resume
    async def seconds(self):
        return get_sim_time("sec")

    def close(self):
        pass


def use_device(pins, model, frames, loaded):
    design = model.design
    with connect(model, pins, timeout=1e-3) as device:
        assert device.uploads == (0 if loaded else 1)
        slot = model.labels.index(None)
        device.enrol(frames[:1], "new")
        tables = reference.learn(design, model.tables, frames[:1], [slot])
        assert np.array_equal(device.slot_scores(frames), reference.scores(design, tables, frames))
        assert device.faults == 0


@cocotb.test(timeout_time=1, timeout_unit="sec")
async def learns_and_scores_as_the_reference_does(dut):
    context = bench_context()
    dut.rx.value, dut.rst.value = 1, 1
    Clock(dut.clk, 2 * round(5e11 / context["clock_hz"]), "ps", impl="gpi").start(start_high=False)
    await ClockCycles(dut.clk, 4)
    dut.rst.value = 0
    await ClockCycles(dut.clk, 4)
    pins = Pins(dut, context["baud"])
    await bridge(use_device)(pins, context["model"], context["frames"], context["loaded"])
