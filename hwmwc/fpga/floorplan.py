"""Pinning an ECP5's table RAMs in place before nextpnr places the logic around them.

With most blocks in use, nextpnr scatters them far from their own logic, and the long wires halve
the clock. Here blocks whose outputs are added together become neighbours.
"""

import json
import re
from pathlib import Path

import numpy as np

from hwmwc.fpga.chips import Chip
from hwmwc.gateware.locality import bisection_order, ram_order
from hwmwc.gateware.yosys import run_tool
from hwmwc.layout import Layout

_TABLE_BLOCK = re.compile(r"\.engine_(\d+)\.ram_(\d+)\.block_(\d+)_(\d+)\.")


def pin_table_rams(netlist: Path, layout: Layout, chip: Chip, device_option: str) -> None:
    """Give each table block in the Yosys `netlist` a site."""
    design = json.loads(netlist.read_bytes())
    ranks = [
        {group.start: rank for rank, group in enumerate(ram_order(layout, engine))}
        for engine in range(layout.engines)
    ]
    blocks = {}
    for name, cell in design["modules"]["top"]["cells"].items():
        if cell["type"] == "DP16KD" and (match := _TABLE_BLOCK.search(name)):
            engine, lane, top, left = map(int, match.groups())
            # Each class is summed on its own, so a slice of columns stays together across lanes.
            blocks[engine, left, ranks[engine][lane], top] = cell

    sites = _sites(chip, device_option, netlist.parent)
    points = np.array([re.findall(r"[XY](\d+)", site) for site in sites], int)
    from_centre = np.hypot(*(points - points.mean(axis=0)).T)
    central = np.argsort(from_centre, kind="stable")[: len(blocks)]
    keys = sorted(blocks)
    order = bisection_order(points[central], np.array(keys))
    for key, site in zip(keys, central[order], strict=True):
        blocks[key]["attributes"]["BEL"] = sites[site]
    netlist.write_text(json.dumps(design))


def _sites(chip: Chip, device_option: str, folder: Path) -> list[str]:
    """The names of the chip's block RAM sites, learnt by having nextpnr fill them all."""
    cells = {f"block_{i}": {"type": "DP16KD"} for i in range(chip.block_rams)}
    top = {"attributes": {"top": 1}, "cells": cells}
    (folder / "sites.json").write_text(json.dumps({"modules": {"top": top}}))
    arguments = [device_option, "--json", "sites.json", "--no-route", "--write", "placed.json"]
    run_tool("nextpnr-ecp5", arguments, folder)
    placed = json.loads((folder / "placed.json").read_bytes())["modules"]["top"]["cells"]
    return sorted(placed[name]["attributes"]["NEXTPNR_BEL"] for name in cells)
