"""Finding a missing tool or a mistaken board file in seconds, rather than after synthesis."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from amaranth import Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwmwc.fpga.boards import BOARDS, Board, find_board
from hwmwc.fpga.pll import Pll
from hwmwc.fpga.top import Top, platform_for
from hwmwc.gateware.yosys import find_tool, run_tool


def check_board(board: Board, pll: Pll) -> None:
    """Only nextpnr knows a package's pins, so a user's board gets a trial of one register."""
    find_tool(f"nextpnr-{board.chip.family}")
    if board in map(find_board, BOARDS):
        return
    plan = platform_for(board).prepare(Top(board, pll, _Echo()), nextpnr_opts="--no-route")
    with TemporaryDirectory() as temporary:
        plan.extract(temporary)
        for tool, *arguments in json.loads(plan.files["build_top.json"])["commands"][:2]:
            try:
                run_tool(tool, arguments, Path(temporary))
            except OSError as error:
                suspects = "oscillator_on_pll_pad" if "PLL" in str(error) else "pins and package"
                raise OSError(
                    f"{board.name}: check the board file's {suspects}; {error}"
                ) from error


class _Echo(wiring.Component):
    """Repeats `rx` on `tx` a cycle later, with no back-pressure."""

    rx: Any
    tx: Any

    def __init__(self) -> None:
        super().__init__({"rx": In(1), "tx": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.d.sync += self.tx.eq(self.rx)
        return m
