"""Judging settings on training images that a trial model has not learnt."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwmwc.model.examples import Examples
from hwmwc.model.learning import learn
from hwmwc.model.settings import Settings
from hwmwc.model.trained import Model

Fold = tuple[Examples, Examples]
_NEAR_MISS_WIDTH = 0.25


class Verdict(NamedTuple):
    """Shares of the held-out images, each class weighing the same.

    `risk` counts near misses in part, so it tells settings apart on few images or no misses.
    """

    missed: float
    risk: float


def margins(model: Model, examples: Examples) -> NDArray[np.float64]:
    """The fused support for each image's class, less the best for any other."""
    scores = model.class_scores(model.slot_scores(examples.frames(model.design)))
    support = model.support(scores)
    own = np.arange(len(examples)), examples.truth
    truth = support[own]
    support[own] = support.min(initial=0) - 1
    return truth - support.max(axis=1)


def miss_rate(model: Model, examples: Examples) -> float:
    return float(np.mean(margins(model, examples) <= 0))


def make_folds(examples: Examples, wanted: int, most: int, rng: np.random.Generator) -> list[Fold]:
    """Up to `most` stratified (learnt, held out) splits, enough to hold out `wanted` images."""
    sizes = examples.counts[examples.truth]
    parts = int(np.clip(np.median(sizes), 2, 5))
    # Classes start at different parts, so that each fold takes an even share of small ones.
    part = np.where(sizes > 1, (examples.ranks(rng) + examples.truth) % parts, -1)
    count = min(parts, most, -(-wanted * parts // len(examples)))
    held = [part == number for number in range(count)]
    return [(examples.subset(~out), examples.subset(out)) for out in held if out.any()]


def run_trial(settings: Settings, folds: list[Fold], seed: int) -> Verdict:
    found = np.concatenate([margins(learn(settings, rest, seed), held) for rest, held in folds])
    truth = np.concatenate([held.truth for _, held in folds])
    weights = 1 / np.bincount(truth)[truth]
    width = _NEAR_MISS_WIDTH * np.sqrt(np.mean(found**2)) or 1
    risks = (1 - np.tanh(found / width / 2)) / 2
    return Verdict(*(float(np.average(x, weights=weights)) for x in (found <= 0, risks)))
