"""PLL dividers for a wanted clock. The ranges are those of Lattice's sysCLOCK guides."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from hwmwc.fpga.boards import Board


class Pll(NamedTuple):
    """The output frequency, and the parameters of the family's PLL primitive that give it."""

    mhz: float
    parameters: dict[str, int]


def choose_pll(board: Board, wanted_mhz: float) -> Pll:
    """The fastest clock that the board can make without exceeding `wanted_mhz`."""
    settings = _ecp5 if board.chip.family == "ecp5" else _ice40
    slow_enough = [pll for pll in settings(board.oscillator_mhz) if pll.mhz <= wanted_mhz + 1e-6]
    if not slow_enough:
        raise ValueError(
            f"the PLL of {board.name} cannot make {wanted_mhz:g} MHz or less "
            f"from {board.oscillator_mhz:g} MHz"
        )
    return max(slow_enough, key=lambda pll: round(pll.mhz, 6))


def _ecp5(oscillator_mhz: float) -> Iterator[Pll]:
    # CLKOP only closes the loop. The clock is CLKOS, whose own divider gives finer steps.
    for reference, feedback in product(range(1, 9), range(1, 129)):
        vco_mhz = oscillator_mhz / reference * feedback
        if 10 <= oscillator_mhz / reference <= 400 and 400 <= vco_mhz <= 800:
            for output in range(2, 129):
                dividers = {"CLKI_DIV": reference, "CLKFB_DIV": 1}
                dividers |= {"CLKOP_DIV": feedback, "CLKOP_CPHASE": feedback - 1}
                dividers |= {"CLKOS_DIV": output, "CLKOS_CPHASE": output - 1}
                yield Pll(vco_mhz / output, dividers)


def _ice40(oscillator_mhz: float) -> Iterator[Pll]:
    for divr, divf, divq in product(range(16), range(128), range(1, 7)):
        detector_mhz = oscillator_mhz / (divr + 1)
        vco_mhz = detector_mhz * (divf + 1)
        mhz = vco_mhz / 2**divq
        if 10 <= detector_mhz <= 133 and 533 <= vco_mhz <= 1066 and 16 <= mhz <= 275:
            filter_range = 1 + sum(detector_mhz >= edge for edge in (17, 26, 44, 66, 101))
            yield Pll(mhz, {"DIVR": divr, "DIVF": divf, "DIVQ": divq, "FILTER_RANGE": filter_range})
