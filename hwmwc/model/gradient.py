"""Gradient learning: the schedule of epochs, rates, pruning and early stopping."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from hwmwc import fusion
from hwmwc.design import MAX_CELL_BITS, Design
from hwmwc.model import kernel
from hwmwc.model.augment import augmented
from hwmwc.model.descent import Descent
from hwmwc.model.examples import Examples
from hwmwc.model.settings import Settings

# Shares of the run. Spare tuples go first, then the cells lose their extra bits as the rate falls.
_PRUNING_ENDS = 0.3
_FINE_CELLS_END = 0.5
_DECAY_STARTS = 0.5
_PRUNING_STAGES = 8
_BATCH_IMAGES = 2048
_BATCH_VALUES = 1 << 23


def descend(
    design: Design,
    tuples: int,
    settings: Settings,
    examples: Examples,
    rng: np.random.Generator,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[Design, NDArray[np.uint8]]:
    """Train `design`, pruned on the way to `tuples` a member; give what is left and its tables."""
    held = None
    if settings.validation:
        examples, held = examples.split(settings.validation, rng)
    frames, descent = examples.frames(design), Descent(design, settings, examples.counts)
    size = _BATCH_VALUES // max(design.lookups_per_image, 8 * design.frame_pixels)
    size = min(max(size, 16), _BATCH_IMAGES)
    total = settings.epochs * len(frames)
    best_tables, fewest_misses, best_epoch = None, np.inf, 0
    for epoch in range(settings.epochs):
        order = rng.permutation(len(frames))
        for first in range(0, len(frames), size):
            batch, done = order[first : first + size], epoch * len(frames) + first
            share = (done + len(batch) / 2) / total
            stage = min(int(share / _PRUNING_ENDS * _PRUNING_STAGES) / _PRUNING_STAGES, 1)
            descent.keep_strongest(round(design.tuples * (tuples / design.tuples) ** stage))
            varied = augmented(settings, frames[batch], examples.pixel_range[1], rng)
            descent.learn(
                kernel.addresses(descent.design, varied),
                examples.truth[batch],
                rate=settings.rate * min(1, (1 - share) / (1 - _DECAY_STARTS)),
                cell_bits=MAX_CELL_BITS if share < _FINE_CELLS_END else design.cell_bits,
                rng=rng,
            )
            if progress:
                progress(done + len(batch), total)
    return descent.design, descent.cells()
