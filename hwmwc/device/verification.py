"""Checking a device's scores against the reference."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmwc.device.driver import Device
from hwmwc.model import reference

_MISMATCH = np.dtype([(name, int) for name in ("image", "member", "slot", "found", "expected")])


class Comparison(NamedTuple):
    """The device's slot `scores`, and a record in `mismatches` for each that is wrong.

    A record has `image`, `member`, `slot`, and the scores `found` and `expected`. The slot's
    class is `model.labels[slot]`, or None if it is spare.
    """

    scores: NDArray
    mismatches: np.recarray


def compare(device: Device, frames: NDArray) -> Comparison:
    """Score `frames` on `device` and with the NumPy reference, in every slot.

    Connect with `overwrite=False`, or tables that differ will have been replaced.
    """
    found = device.slot_scores(frames)
    expected = reference.scores(device.model.design, device.model.tables, frames)
    wrong = np.nonzero(found != expected)
    mismatches = np.rec.fromarrays([*wrong, found[wrong], expected[wrong]], dtype=_MISMATCH)
    return Comparison(found, mismatches)
