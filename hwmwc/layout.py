"""How a design is laid out in hardware: the area and speed knobs, and what follows from them."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

from hwmwc.design import Design, whole_number


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def useful_lanes(design: Design) -> list[int]:
    """The fewest lanes for each number of turns: any more would stand idle."""
    return sorted({ceil_div(design.tuples, turns) for turns in range(1, design.tuples + 1)})


class Tiling(NamedTuple):
    """A memory as a grid of RAM blocks, each `depth` x `width`."""

    depth: int
    width: int
    stacked: int
    abreast: int

    @property
    def blocks(self) -> int:
        return self.stacked * self.abreast


@dataclass(frozen=True)
class RamKind:
    """A kind of RAM block: the (depth, width) `shapes` that it takes, and those with two ports.

    With no shapes, memories are left whole for the user's tools to map. A `primitive` must be
    instantiated by name and cannot hold initial contents. A kind that cannot be read and written
    at once names the `companion` kind that holds frames for it.
    """

    name: str
    shapes: tuple[tuple[int, int], ...] = ()
    dual_port_shapes: tuple[tuple[int, int], ...] = ()
    primitive: str | None = None
    companion: "RamKind | None" = None

    def tile(self, depth: int, width: int, ports: int = 1) -> Tiling:
        """The grid with the fewest blocks and, of those, the least read multiplexing."""
        if not self.shapes:
            return Tiling(depth, width, 1, 1)
        shapes = self.shapes if ports == 1 else self.dual_port_shapes
        grids = (Tiling(d, w, ceil_div(depth, d), ceil_div(width, w)) for d, w in shapes)
        return min(grids, key=lambda grid: (grid.blocks, grid.stacked))


_ECP5_DUAL = ((1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
ANY_RAM = RamKind("RAM")
ECP5_EBR = RamKind("block RAM", ((512, 36), *_ECP5_DUAL), _ECP5_DUAL)
ICE40_EBR = RamKind("block RAM", ((256, 16), (512, 8), (1024, 4), (2048, 2)))
ICE40_SPRAM = RamKind("SPRAM", ((16384, 16),), primitive="SB_SPRAM256KA", companion=ICE40_EBR)

# Cycles from a step to the window's bits, and to the address at the RAMs.
WINDOW_LATENCY = 2
ADDRESS_LATENCY = WINDOW_LATENCY + 2
ADDER_LEVELS_PER_STAGE = 2


@dataclass(frozen=True)
class Layout:
    """A design's hardware. No choice made here changes a score or the numbering of table rows.

    An *engine* scores one member at a time through `lanes` RAM ports, a tuple a lane a cycle.
    Members have an engine each, or with `in_turn` share one. With `ports` 2, pairs of lanes share
    a dual-port RAM.
    """

    design: Design
    _: KW_ONLY
    lanes: int = 1
    pixels_per_beat: int = 1
    scores_per_beat: int = 1
    in_turn: bool = False
    ports: int = 1
    ram: RamKind = ANY_RAM

    def __post_init__(self) -> None:
        whole_number("lanes", self.lanes, 1, self.design.tuples)
        whole_number("pixels_per_beat", self.pixels_per_beat, 1, self.design.frame_pixels)
        whole_number("scores_per_beat", self.scores_per_beat, 1, self.design.capacity)
        whole_number("ports", self.ports, 1, 2)
        if self.ports == 2 and self.ram.shapes and not self.ram.dual_port_shapes:
            raise ValueError(f"this {self.ram.name} has one port")

    @property
    def knobs(self) -> dict[str, int]:
        names = ("lanes", "pixels_per_beat", "scores_per_beat", "in_turn", "ports")
        return {name: getattr(self, name) for name in names}

    @property
    def engines(self) -> int:
        return 1 if self.in_turn else self.design.members

    @property
    def passes(self) -> int:
        """How often the window sweeps a frame: once for each member that an engine serves."""
        return self.design.members // self.engines

    @property
    def turns(self) -> int:
        """Cycles that a member's tuples take at one position."""
        return ceil_div(self.design.tuples, self.lanes)

    @property
    def lane_tuples(self) -> int:
        """Tables that a lane has room for."""
        return self.passes * self.turns

    @property
    def lane_depth(self) -> int:
        return self.lane_tuples << self.design.tuple_size

    @cached_property
    def lane_groups(self) -> list[range]:
        """The lanes of an engine that share each RAM."""
        lanes = range(self.lanes)
        return [lanes[first : first + self.ports] for first in lanes[:: self.ports]]

    def tiling(self, ports: int) -> Tiling:
        """The blocks of a RAM that serves `ports` lanes."""
        return self.ram.tile(ports * self.lane_depth, self.design.row_bits, ports)

    @property
    def table_blocks(self) -> int:
        return self.engines * sum(self.tiling(len(group)).blocks for group in self.lane_groups)

    @cached_property
    def stacked(self) -> int:
        """The most blocks that any RAM's reads choose among."""
        return max(self.tiling(len(group)).stacked for group in self.lane_groups)

    @property
    def ram_latency(self) -> int:
        """A block's output is too slow to pass a multiplexer in the same cycle."""
        return 1 if self.stacked == 1 else 2

    @property
    def pixel_beats(self) -> int:
        return ceil_div(self.design.frame_pixels, self.pixels_per_beat)

    @property
    def frame_ram(self) -> tuple[RamKind, int, int]:
        """Kind, depth and width of the RAM that holds two frames' planes for members in turn."""
        width = self.design.members * self.pixels_per_beat
        return self.ram.companion or self.ram, 2 * self.pixel_beats, width

    @property
    def member_beats(self) -> int:
        """Score beats for one member."""
        return ceil_div(self.design.capacity, self.scores_per_beat)

    @property
    def score_beats(self) -> int:
        return self.design.members * self.member_beats

    @property
    def lane_sum_bits(self) -> int:
        return (self.lanes * self.design.cell_max).bit_length()

    @cached_property
    def adder_plan(self) -> list[list[int]]:
        """Full adders for each bit weight, level by level, that reduce the lanes to two rows."""
        heights = [0] * self.lane_sum_bits
        heights[: self.design.cell_bits] = [self.lanes] * self.design.cell_bits
        plan = []
        while max(heights) > 2:
            adders = [height // 3 for height in heights]
            carries = [0, *adders[:-1]]
            heights = [h - 2 * a + c for h, a, c in zip(heights, adders, carries, strict=True)]
            plan.append(adders)
        return plan

    @property
    def adder_stages(self) -> int:
        return ceil_div(len(self.adder_plan), ADDER_LEVELS_PER_STAGE)

    @property
    def lookup_latency(self) -> int:
        """Cycles from a step to the sum of its lanes."""
        return ADDRESS_LATENCY + self.ram_latency + 1 + self.adder_stages

    @property
    def result_latency(self) -> int:
        """Cycles from a pass's last step to its pooled scores."""
        return self.lookup_latency + (2 if self.design.pool == "sum" else 3)

    @property
    def pass_cycles(self) -> int:
        """Cycles that the window takes over one pass. In turn, each pixel is shifted in as well."""
        shifts = self.design.frame_pixels if self.in_turn else 0
        return self.design.position_count * self.turns + shifts

    @property
    def cycles_per_image(self) -> int:
        """The interval between back-to-back frames: loading, scoring and sending overlap."""
        # Handing a loaded frame to the window takes the pixel port a cycle.
        return max(self.pixel_beats + 1, self.passes * self.pass_cycles, self.score_beats)

    @property
    def result_slots(self) -> int:
        """Passes whose scores may be under way at once: enough to keep up `cycles_per_image`."""
        period = self.cycles_per_image // self.passes
        round_trip = self.result_latency + self.engines * self.member_beats + 1
        # More than one slot means a queue, which adds a cycle of its own.
        return 1 if round_trip <= period else ceil_div(round_trip + 1, period)

    @property
    def latency(self) -> int:
        """Cycles from a lone frame's first pixel beat to its last score beat, both included."""
        sending = self.engines * self.member_beats
        later_passes = (self.passes - 1) * max(self.pass_cycles, sending)
        queue = self.result_slots > 1
        first_result = self.pixel_beats + 1 + self.pass_cycles + self.result_latency + queue
        return first_result + later_passes + sending

    def __str__(self) -> str:
        lanes = f"{self.lanes} lane{'s' if self.lanes > 1 else ''}"
        if self.design.members > 1:
            lanes += " for the members in turn" if self.in_turn else " for each member"
        sharing = ", two to a RAM" if self.ports == 2 else ""
        return f"{lanes}{sharing}"
