"""The frozen description of an ensemble: everything that decides its gateware."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

CODES = ("binary", "gray", "excess3")
POOLS = ("sum", "max")

MAX_PIXEL_BITS = 16
MAX_CELL_BITS = 8
MAX_TUPLE_SIZE = 16
MAX_MEMBERS = 255
MAX_CAPACITY = 65_535
MAX_IMAGE_SIDE = 16_384
MAX_FRAME_PIXELS = 1 << 22
MAX_CELLS = 1 << 32


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    """Return `value` as an int, or raise a ValueError that names the setting and its range."""
    is_integer = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_integer or not lowest <= value <= highest:
        shown = int(value) if is_integer else value
        raise ValueError(f"{name} must be a whole number from {lowest} to {highest}, not {shown!r}")
    return int(value)


def _pair(name: str, value: Any) -> tuple[int, int]:
    if np.shape(value) != (2,):
        raise ValueError(f"{name} must be (rows, columns), not {value!r}")
    rows, columns = (whole_number(name, side, 1, MAX_IMAGE_SIDE) for side in value)
    return rows, columns


def _frozen_integers(name: str, values: ArrayLike) -> NDArray[np.int64]:
    array = np.asarray(values)
    if array.dtype.kind not in "iu":
        raise ValueError(f"{name} must hold integers, not {array.dtype}")
    array = np.array(array, np.int64, order="C")
    array.flags.writeable = False
    return array


@dataclass(frozen=True)
class Ordered:
    """Bit `bit` of each pixel's code; 1 is the least significant."""

    kind: ClassVar[str] = "ordered"
    bit: int

    def check(self, design: "Design") -> None:
        whole_number("an ordered plane's bit", self.bit, 1, design.pixel_bits)

    def __str__(self) -> str:
        return f"ordered({self.bit})"


@dataclass(frozen=True, eq=False)
class Random:
    """Bit `template[row, column]` of each pixel's code; the template has the frame's shape."""

    kind: ClassVar[str] = "random"
    template: NDArray[np.int64]

    def __post_init__(self) -> None:
        object.__setattr__(self, "template", _frozen_integers("a template", self.template))

    def check(self, design: "Design") -> None:
        if self.template.shape != design.frame_shape:
            raise ValueError(
                f"a template must have the frame's shape {design.frame_shape}, "
                f"not {self.template.shape}"
            )
        for extreme in (self.template.min(), self.template.max()):
            whole_number("a template's bit", extreme, 1, design.pixel_bits)

    def __str__(self) -> str:
        return "random"


@dataclass(frozen=True)
class Threshold:
    """1 where the uncoded pixel is above `level`."""

    kind: ClassVar[str] = "threshold"
    level: int

    def check(self, design: "Design") -> None:
        whole_number("a threshold", self.level, 0, (1 << design.pixel_bits) - 2)

    def __str__(self) -> str:
        return f"threshold({self.level})"


@dataclass(frozen=True)
class Neighbour:
    """1 where the uncoded pixel is above the one `dy` rows up and `dx` columns to the left."""

    kind: ClassVar[str] = "neighbour"
    dy: int
    dx: int

    def check(self, design: "Design") -> None:
        rows, columns = design.frame_shape
        whole_number("a neighbour's dy", self.dy, 0, rows - 1)
        # The neighbour must come earlier in raster order, so that a stream has already seen it.
        leftmost = 1 - columns if self.dy else 1
        whole_number(f"a neighbour's dx (with dy {self.dy})", self.dx, leftmost, columns - 1)

    def __str__(self) -> str:
        return f"neighbour({self.dy}, {self.dx})"


Plane = Ordered | Random | Threshold | Neighbour
PLANE_KINDS: dict[str, type[Plane]] = {
    plane.kind: plane for plane in (Ordered, Random, Threshold, Neighbour)
}


def window_shape(frame: Sequence[int], positions: Sequence[int], stride: int) -> tuple[int, int]:
    """The rows and columns of a window that visits `positions` of `frame`, `stride` apart."""
    rows, columns = (
        side - (count - 1) * stride for side, count in zip(frame, positions, strict=True)
    )
    if min(rows, columns) < 1:
        raise ValueError(
            f"{positions[0]}x{positions[1]} positions at stride {stride} leave no window "
            f"in a frame of {frame[0]}x{frame[1]}"
        )
    return rows, columns


def check_table_size(members: int, tuples: int, tuple_size: int, capacity: int) -> None:
    """Refuse tables past the limit, before any memory is taken for them."""
    cells = members * tuples * capacity << tuple_size
    if cells > MAX_CELLS:
        raise ValueError(
            f"the tables would have {cells:,} cells and the limit is {MAX_CELLS:,}; "
            "use fewer members, tuples, taps or classes"
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Design:
    """An ensemble of Moving Window Classifiers, one for each of `planes`.

    `taps` is `[members, tuples, tuple_size, 2]`: (row, column) in the window, tap 0 giving the
    lowest address bit. Images of `image_shape` become frames by box `binning`. The window visits
    `positions` (rows, columns), `stride` apart. `capacity` is the number of class slots.
    """

    image_shape: tuple[int, int]
    planes: tuple[Plane, ...]
    taps: NDArray[np.int64]
    capacity: int
    pixel_bits: int = 8
    binning: int = 1
    code: str = "gray"
    positions: tuple[int, int] = (1, 1)
    stride: int = 1
    pool: str = "sum"
    cell_bits: int = 1

    def __post_init__(self) -> None:
        image_shape = _pair("image_shape", self.image_shape)
        checked = {
            "image_shape": image_shape,
            "planes": tuple(self.planes),
            "taps": _frozen_integers("taps", self.taps),
            "capacity": whole_number("capacity", self.capacity, 1, MAX_CAPACITY),
            "pixel_bits": whole_number("pixel_bits", self.pixel_bits, 1, MAX_PIXEL_BITS),
            "binning": whole_number("binning", self.binning, 1, min(image_shape)),
            "positions": _pair("positions", self.positions),
            "stride": whole_number("stride", self.stride, 1, MAX_IMAGE_SIDE),
            "cell_bits": whole_number("cell_bits", self.cell_bits, 1, MAX_CELL_BITS),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        for name, choices in (("code", CODES), ("pool", POOLS)):
            if (choice := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {choice!r}")
        whole_number("the number of pixels in a frame", self.frame_pixels, 1, MAX_FRAME_PIXELS)
        whole_number("the number of planes", self.members, 1, MAX_MEMBERS)
        for plane in self.planes:
            if not isinstance(plane, Plane):
                raise ValueError(
                    f"a plane is Ordered, Random, Threshold or Neighbour, not {plane!r}"
                )
            plane.check(self)
        self._check_taps()
        check_table_size(self.members, self.tuples, self.tuple_size, self.capacity)

    def _check_taps(self) -> None:
        shape = self.taps.shape
        if len(shape) != 4 or shape[0] != self.members or shape[1] == 0 or shape[3] != 2:
            raise ValueError(
                f"taps must have shape [{self.members} members, tuples, taps, 2], not {list(shape)}"
            )
        whole_number("the number of taps in a tuple", self.tuple_size, 1, MAX_TUPLE_SIZE)
        outside = ((self.taps < 0) | (self.taps >= self.window_shape)).any(axis=-1)
        if outside.any():
            member, number, tap = np.argwhere(outside)[0]
            raise ValueError(
                f"tap {tap} of tuple {number} of member {member} is at "
                f"{self.taps[member, number, tap].tolist()}, outside the window of "
                f"{self.window_shape[0]}x{self.window_shape[1]}"
            )

    @property
    def members(self) -> int:
        return len(self.planes)

    @property
    def tuples(self) -> int:
        """Tuples in each member."""
        return self.taps.shape[1]

    @property
    def tuple_size(self) -> int:
        """Taps in each tuple, and so bits in an address."""
        return self.taps.shape[2]

    @property
    def frame_shape(self) -> tuple[int, int]:
        return self.image_shape[0] // self.binning, self.image_shape[1] // self.binning

    @property
    def frame_pixels(self) -> int:
        return self.frame_shape[0] * self.frame_shape[1]

    @property
    def window_shape(self) -> tuple[int, int]:
        return window_shape(self.frame_shape, self.positions, self.stride)

    @property
    def position_count(self) -> int:
        return self.positions[0] * self.positions[1]

    @cached_property
    def tap_offsets(self) -> NDArray[np.int64]:
        """`[members, tuples, tuple_size]`: each tap's raster distance from the window's corner."""
        return self.taps[..., 0] * self.frame_shape[1] + self.taps[..., 1]

    @cached_property
    def position_offsets(self) -> NDArray[np.int64]:
        """The raster index of the window's corner at each position, in visiting order."""
        rows, columns = np.indices(self.positions).reshape(2, -1) * self.stride
        return rows * self.frame_shape[1] + columns

    @property
    def window_span(self) -> int:
        """Pixels in raster order from the window's first corner to its last."""
        return self.frame_pixels - int(self.position_offsets[-1])

    @property
    def window_shifts(self) -> list[int]:
        """Raster distances of the moves that the window makes: along a row, then to the next."""
        rows, columns = self.positions
        next_row = self.stride * (self.frame_shape[1] - columns + 1)
        return [self.stride] * (columns > 1) + [next_row] * (rows > 1)

    @property
    def cell_max(self) -> int:
        return (1 << self.cell_bits) - 1

    @property
    def table_shape(self) -> tuple[int, int, int, int]:
        """`[members, tuples, addresses, capacity]`."""
        return self.members, self.tuples, 1 << self.tuple_size, self.capacity

    @property
    def table_rows(self) -> int:
        """Rows in all tables. A row is one address of one tuple: a cell for each class slot."""
        return self.members * self.tuples << self.tuple_size

    @property
    def row_bits(self) -> int:
        return self.capacity * self.cell_bits

    @property
    def table_bits(self) -> int:
        return self.table_rows * self.row_bits

    @property
    def lookups_per_image(self) -> int:
        return self.members * self.tuples * self.position_count

    @property
    def score_max(self) -> int:
        """The highest score that a member can give."""
        return self.tuples * self.cell_max * (self.position_count if self.pool == "sum" else 1)

    @property
    def score_bits(self) -> int:
        return self.score_max.bit_length()

    @property
    def pixel_dtype(self) -> np.dtype:
        return np.dtype(np.uint8 if self.pixel_bits <= 8 else np.uint16)

    @property
    def score_dtype(self) -> np.dtype:
        return np.dtype(np.int32 if self.score_bits < 32 else np.int64)

    def to_dict(self) -> dict[str, Any]:
        """Every setting as plain values, ready for JSON."""

        def plain(item: Any) -> dict[str, Any]:
            return {f.name: np.asarray(getattr(item, f.name)).tolist() for f in fields(item)}

        planes = [{"kind": plane.kind, **plain(plane)} for plane in self.planes]
        return plain(self) | {"planes": planes}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Design":
        planes = [dict(plane) for plane in values["planes"]]
        values = values | {"planes": [PLANE_KINDS[p.pop("kind")](**p) for p in planes]}
        return cls(**values)

    @cached_property
    def fingerprint(self) -> bytes:
        """Eight bytes that differ whenever two designs do."""
        return hashlib.sha256(json.dumps(self.to_dict(), sort_keys=True).encode()).digest()[:8]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Design) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Design":
        # A copy's arrays would be writeable again; scikit-learn copies parameters when it clones.
        return self

    def __repr__(self) -> str:
        return (
            f"<Design {self.fingerprint.hex()}: {self.members} members of {self.tuples} "
            f"{self.tuple_size}-tuples on {self.frame_shape[0]}x{self.frame_shape[1]} frames>"
        )
