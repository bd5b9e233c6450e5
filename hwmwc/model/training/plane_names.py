"""Planes as recipes name them, some in terms of the training data's range."""

import re

import numpy as np

from hwmwc.design import Neighbour, Ordered, Plane, Random, Threshold

_NAME = re.compile(
    r"random"
    r"|ordered\((?:(?P<bit>\d+)|(?P<top>top)(?:-(?P<below>\d+))?)\)"
    r"|threshold\((?:(?P<level>\d+)|(?P<percent>\d\d?(?:\.\d+)?)%)\)"
    r"|neighbour\((?P<dy>\d+), (?P<dx>-?\d+)\)"
)


def plane_name(plane: object) -> str:
    """The standard spelling of a plane's name, or a ValueError that shows the valid forms."""
    name = "".join(str(plane).lower().split()).replace("neighbor", "neighbour").replace(",", ", ")
    if isinstance(plane, Random):
        raise ValueError('a recipe draws its own templates: write "random", or give a whole Design')
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"unknown plane {plane!r}; write one like ordered(5), ordered(top-1), random, "
            "threshold(127), threshold(50%) or neighbour(0, 1)"
        )
    return name


def make_plane(
    name: str,
    frame_shape: tuple[int, int],
    pixel_bits: int,
    pixel_range: tuple[int, int],
    rng: np.random.Generator,
) -> Plane:
    """The plane that `name` means for training pixels that span `pixel_range`."""
    match = _NAME.fullmatch(name)
    assert match
    darkest, brightest = pixel_range
    if match["bit"]:
        return Ordered(int(match["bit"]))
    if match["top"]:
        return Ordered(max(1, brightest.bit_length() - int(match["below"] or 0)))
    if match["level"]:
        return Threshold(int(match["level"]))
    if match["percent"]:
        level = darkest + int((brightest - darkest) * float(match["percent"]) / 100)
        return Threshold(min(level, (1 << pixel_bits) - 2))
    if match["dy"]:
        return Neighbour(int(match["dy"]), int(match["dx"]))
    return Random(rng.integers(1, pixel_bits + 1, frame_shape))
