"""The definition of the classifier, in plain NumPy. Kernels and gateware are tested against it."""

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design, Neighbour, Ordered, Plane, Random, Threshold


def bin_images(design: Design, images: NDArray) -> NDArray:
    """Frames from `[images, rows, columns]`: the floor of each box's mean, leftovers dropped."""
    (rows, columns), box = design.frame_shape, design.binning
    boxes = images[:, : rows * box, : columns * box].reshape(len(images), rows, box, columns, box)
    return (boxes.sum(axis=(2, 4), dtype=np.int64) // box**2).astype(design.pixel_dtype)


def encode(design: Design, pixels: NDArray) -> NDArray:
    if design.code == "gray":
        return pixels ^ (pixels >> 1)
    if design.code == "excess3":
        return (pixels + 3) & ((1 << design.pixel_bits) - 1)
    return pixels


def select_plane(design: Design, plane: Plane, frames: NDArray) -> NDArray[np.bool_]:
    """One member's binary plane of each frame."""
    match plane:
        case Ordered(bit) | Random(bit):
            return (encode(design, frames) >> (bit - 1)) & 1 == 1
        case Threshold(level):
            return frames > level
        case Neighbour(dy, dx):
            rows, columns = np.indices(design.frame_shape)
            inside = (rows >= dy) & (columns >= dx) & (columns - dx < design.frame_shape[1])
            return inside & (frames > np.roll(frames, (dy, dx), axis=(1, 2)))


def addresses(design: Design, frame: NDArray) -> NDArray[np.int64]:
    """`[members, positions, tuples]`: the address that each tuple forms on one frame."""
    planes = np.stack([select_plane(design, p, frame[None]).ravel() for p in design.planes])
    pixels = design.position_offsets[:, None, None] + design.tap_offsets[:, None]
    bits = planes[np.arange(design.members)[:, None, None, None], pixels]
    return bits @ (1 << np.arange(design.tuple_size))


def scores(design: Design, tables: NDArray, frames: NDArray) -> NDArray:
    """`[frames, members, capacity]`: each member's score for each class slot."""
    member, _, number = np.ogrid[: design.members, :1, : design.tuples]
    pool = np.sum if design.pool == "sum" else np.max
    result = np.zeros((len(frames), design.members, design.capacity), design.score_dtype)
    for index, frame in enumerate(frames):
        cells = tables[member, number, addresses(design, frame)]
        result[index] = pool(cells.sum(axis=2, dtype=np.int64), axis=1)
    return result


def learn(design: Design, tables: NDArray, frames: NDArray, slots: NDArray) -> NDArray[np.uint8]:
    """`tables` after one-pass learning of each frame into its class slot."""
    member, _, number = np.ogrid[: design.members, :1, : design.tuples]
    counts = tables.astype(np.int64)
    for frame, slot in zip(frames, slots, strict=True):
        np.add.at(counts, (member, number, addresses(design, frame), slot), 1)
    return np.minimum(counts, design.cell_max).astype(np.uint8)
