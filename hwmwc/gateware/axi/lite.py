"""An AXI4-Lite subordinate that hands plain word accesses to a register file."""

from amaranth import Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

OKAY, SLVERR = 0b00, 0b10


def axi_lite_signature(address_bits: int) -> wiring.Signature:
    """A 32-bit bus, as its manager sees it."""
    requests = {"aw": {"addr": address_bits}, "w": {"data": 32, "strb": 4}}
    requests["ar"] = requests["aw"]
    responses = {"b": {"resp": 2}, "r": {"data": 32, "resp": 2}}
    members: dict[str, wiring.Member] = {}
    for channels, forth, back in ((requests, Out, In), (responses, In, Out)):
        for channel, payload in channels.items():
            members |= {channel + name: forth(bits) for name, bits in payload.items()}
            members |= {f"{channel}valid": forth(1), f"{channel}ready": back(1)}
    return wiring.Signature(members)


def access_signature(address_bits: int) -> wiring.Signature:
    """Accesses by word number. A read is answered at once; a write is held until `write_done`."""
    return wiring.Signature(
        {
            "read_word": Out(address_bits - 2),
            "read_data": In(32),
            "read_refused": In(1),
            "write_valid": Out(1),
            "write_word": Out(address_bits - 2),
            "write_data": Out(32),
            "write_strobes": Out(4),
            "write_done": In(1),
            "write_refused": In(1),
        }
    )


class AxiLite(wiring.Component):
    """Turns transactions on `bus` into accesses on `access`, one read and one write at a time.

    AW and W may come in either order. R follows AR by one cycle, and B follows `write_done` by
    one; both hold while stalled. A refused access gets SLVERR. No output depends on an input of
    the same cycle.
    """

    def __init__(self, address_bits: int) -> None:
        super().__init__(
            {
                "bus": In(axi_lite_signature(address_bits)),
                "access": Out(access_signature(address_bits)),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        bus, access = self.bus, self.access

        has_address, has_data = Signal(), Signal()
        m.d.comb += [
            bus.awready.eq(~has_address),
            bus.wready.eq(~has_data),
            access.write_valid.eq(has_address & has_data & ~bus.bvalid),
        ]
        with m.If(bus.awvalid & bus.awready):
            m.d.sync += [has_address.eq(1), access.write_word.eq(bus.awaddr[2:])]
        with m.If(bus.wvalid & bus.wready):
            m.d.sync += [
                has_data.eq(1),
                access.write_data.eq(bus.wdata),
                access.write_strobes.eq(bus.wstrb),
            ]
        with m.If(access.write_valid & access.write_done):
            m.d.sync += [
                has_address.eq(0),
                has_data.eq(0),
                bus.bvalid.eq(1),
                bus.bresp.eq(Mux(access.write_refused, SLVERR, OKAY)),
            ]
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)

        m.d.comb += [bus.arready.eq(~bus.rvalid), access.read_word.eq(bus.araddr[2:])]
        with m.If(bus.arvalid & bus.arready):
            m.d.sync += [
                bus.rvalid.eq(1),
                bus.rdata.eq(access.read_data),
                bus.rresp.eq(Mux(access.read_refused, SLVERR, OKAY)),
            ]
        with m.Elif(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        return m
