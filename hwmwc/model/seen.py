"""Recognising training frames again, so that nothing is certified on them.

The sketch is the smallest few checksums of the frames learnt: an even sample of them, of bounded
size, that does not depend on the order in which they came.
"""

import heapq
import zlib

import numpy as np
from numpy.typing import NDArray

SKETCH_SIZE = 2048


def _digests(frames: NDArray) -> list[int]:
    return [zlib.crc32(np.ascontiguousarray(frame, "<u2").data) for frame in frames]


def extend_sketch(sketch: tuple[int, ...], frames: NDArray) -> tuple[int, ...]:
    return tuple(heapq.nsmallest(SKETCH_SIZE, {*sketch, *_digests(frames)}))


def share_in_sketch(sketch: tuple[int, ...], frames: NDArray) -> float:
    """Of the frames that the sketch would hold if they had been learnt, the share that it does."""
    digests = np.array(_digests(frames), np.int64)
    if len(sketch) >= SKETCH_SIZE:
        digests = digests[digests <= max(sketch)]
    return float(np.isin(digests, sketch).mean()) if len(digests) else 0.0
