"""Scoring a dataset where the user asks: on the CPU, in the simulator or on a board."""


import numpy as np
from numpy.typing import NDArray

from hwmwc.cli.output import progress_bar
from hwmwc.data.datasets import Dataset
from hwmwc.model.trained import Model


def score_dataset(model: Model, dataset: Dataset) -> NDArray:
    """`[images, members, classes]`."""
    with progress_bar("Scoring") as progress:
        batches = dataset.batches(model, progress)
        return np.concatenate([model.class_scores(model.slot_scores(b.frames)) for b in batches])
