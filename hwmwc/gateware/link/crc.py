"""The CRC-32 of zlib, a byte a cycle."""

from amaranth import Module, ResetInserter, Value
from amaranth.lib.crc import Processor
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC


def add_crc(m: Module, *, clear: Value, valid: Value, data: Value) -> Processor:
    """Add a CRC of each `valid` byte of `data` since `clear` to `m`. Its latency is one cycle."""
    crc = CRC32_ISO_HDLC(data_width=8).create()
    # A reset is free in the flip-flops; the processor's own `start` costs a multiplexer a bit.
    m.submodules.crc = ResetInserter(clear)(crc)
    m.d.comb += [crc.valid.eq(valid), crc.data.eq(data)]
    return crc
