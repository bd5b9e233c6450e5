"""An order for the lanes that keeps wires short. It changes no result."""

import numpy as np
from numpy.typing import NDArray

from hwmwc.layout import Layout


def bisection_order(points: NDArray) -> NDArray[np.intp]:
    """Indices of `[n, 2]` points, ordered so that those close in the order are close in space."""
    if len(points) < 2:
        return np.arange(len(points))
    longer = int(np.ptp(points, axis=0).argmax())
    along = np.lexsort((points[:, 1 - longer], points[:, longer]))
    return np.concatenate(
        [half[bisection_order(points[half])] for half in np.array_split(along, 2)]
    )


def ram_order(layout: Layout, engine: int) -> list[range]:
    """An engine's `lane_groups`, those that tap neighbouring pixels next to each other."""
    first_taps = layout.design.taps[engine, [group.start for group in layout.lane_groups]]
    return [layout.lane_groups[i] for i in bisection_order(first_taps.mean(axis=1))]
