# amaranth: UnusedElaboratable=no
import pytest
from amaranth.sim import Simulator

from hwmwc.gateware.link.uart import UartReceiver, UartTransmitter

BAUD = 3_000_000
DATA = bytes([0x00, 0xFF, 0x55, 0xAA, 0x80, 0x7F, 0x01, 0x00, 0x00, 0xFE, 0x7E])
CLOCKS = [24e6, 25.125e6, 28.5e6, 50e6, 105e6]


def levels(data):
    return [level for byte in data for level in (0, *(byte >> i & 1 for i in range(8)), 1)]


def simulate(component, bench):
    simulator = Simulator(component)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def receive(clock_hz, line, cycles_per_level):
    uart, received = UartReceiver(clock_hz, BAUD), bytearray()

    async def bench(ctx):
        for cycle in range(int(len(line) * cycles_per_level)):
            ctx.set(uart.line, line[int(cycle / cycles_per_level)])
            *_, valid, byte = await ctx.tick().sample(uart.bytes.valid, uart.bytes.payload)
            if valid:
                received.append(byte)

    simulate(uart, bench)
    return received


@pytest.mark.parametrize("error", [-0.03, 0.03])
@pytest.mark.parametrize("clock_hz", CLOCKS)
def test_back_to_back_bytes_are_received_with_the_baud_rate_off(clock_hz, error):
    assert receive(clock_hz, [1, *levels(DATA), 1], clock_hz / BAUD / (1 + error)) == DATA


def test_a_glitch_and_a_break_give_no_byte():
    bits = [1, 1, *[0] * 25, 1, *levels(b"A"), 1]
    assert receive(24e6, [1, 0, 0, *(level for level in bits for _ in range(8))], 1) == b"A"


@pytest.mark.parametrize("clock_hz", CLOCKS)
def test_bytes_are_sent_at_the_baud_rate_with_no_gap(clock_hz):
    uart, line, per_bit = UartTransmitter(clock_hz, BAUD), [], clock_hz / BAUD

    async def bench(ctx):
        waiting = list(DATA)
        for _ in range(int(per_bit * (10 * len(DATA) + 4))):
            ctx.set(uart.bytes.valid, bool(waiting))
            ctx.set(uart.bytes.payload, waiting[0] if waiting else 0)
            *_, ready, level = await ctx.tick().sample(uart.bytes.ready, uart.line)
            line.append(level)
            waiting = waiting[ready:]

    simulate(uart, bench)
    expected = [*levels(DATA), 1]
    middles = [line.index(0) + int((i + 0.5) * per_bit) for i in range(len(expected))]
    assert [line[cycle] for cycle in middles] == expected


def test_a_clock_too_slow_is_refused():
    with pytest.raises(ValueError, match="at least 24 MHz, not 12"):
        UartReceiver(12e6, BAUD)
