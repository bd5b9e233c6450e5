"""Stochastic gradient descent on a design's cells, an image at a time.

Each cell has a 16-bit weight, and is that weight's top bits. Scoring sees only the cells, while
updates move the weights, so the loss that falls is that of the integer tables.
"""

import numpy as np
from numpy.typing import NDArray

from hwmwc.design import Design
from hwmwc.model import simd
from hwmwc.model.addressing import aligned, compiled, step
from hwmwc.model.settings import Settings
from hwmwc.model.taps import keep_tuples

WEIGHT_BITS = 16
_LANES = 16
_WEIGHT_MAX = (1 << WEIGHT_BITS) - 1
_FRACTION_BITS = 12
# Lanes are unsigned, so a signed move rides on this offset, which storing 16 bits drops.
_OFFSET = 1 << 18
_DROPOUT_PATTERNS = 61
# An image that is nearly right is learnt only now and then, and then by that much more.
_SMALLEST_MISS = 0.1
_FIRST_HISTORY = 1.0


class Descent:
    """The weights of a design under training, with Adagrad's history for each table row."""

    def __init__(self, design: Design, settings: Settings, class_counts: NDArray) -> None:
        self.design, self._settings, self.classes = design, settings, len(class_counts)
        width = -(-self.classes // _LANES) * _LANES
        self.weights = aligned(design.table_rows * width, np.uint16)
        self.weights = self.weights.reshape(*design.table_shape[:3], width)
        self.weights[...] = _WEIGHT_MAX // 2
        self.history = np.full(design.table_shape[:3], _FIRST_HISTORY, np.float32)
        # With each class's frequency explained here, the cells need not favour the large classes.
        self._priors = np.log(np.maximum(class_counts, 1))

    def learn(
        self,
        addresses: NDArray[np.uint16],
        truth: NDArray[np.intp],
        rate: float,
        cell_bits: int,
        rng: np.random.Generator,
    ) -> None:
        """One step for each image of `addresses`, scoring with cells of `cell_bits`."""
        settings, (_, members, tuples, positions) = self._settings, addresses.shape
        kept = max(1, round(tuples * (1 - settings.dropout)))
        orders = rng.permuted(np.tile(np.arange(tuples), (_DROPOUT_PATTERNS, members, 1)), axis=2)
        patterns = np.sort(orders[..., :kept])
        terms = members * kept * (positions if self.design.pool == "sum" else 1)
        _descend(
            addresses,
            truth,
            patterns,
            rng.random(len(truth)),
            self._priors,
            self.design.pool == "max",
            WEIGHT_BITS - cell_bits,
            2 * settings.gain / (terms << cell_bits),
            rate * _WEIGHT_MAX / 2,
            settings.margin,
            self.weights,
            self.history.reshape(-1),
            np.empty((members, positions, self.weights.shape[3]), np.uint32),
            np.zeros(self.weights.shape[3], np.uint32),
            np.empty(self.classes),
        )

    def cells(self) -> NDArray[np.uint8]:
        """The design's tables; slots beyond the classes stay empty."""
        tables = np.zeros(self.design.table_shape, np.uint8)
        shift = WEIGHT_BITS - self.design.cell_bits
        tables[..., : self.classes] = self.weights[..., : self.classes] >> shift
        return tables

    def keep_strongest(self, tuples: int) -> None:
        """Drop all but the `tuples` of each member whose loss would hurt most."""
        if tuples == self.design.tuples:
            return
        strength = np.empty(self.history.shape[:2])
        for member, history in enumerate(self.history):
            weights = self.weights[member, ..., : self.classes].astype(np.float32)
            # The history measures how sharply the loss depends on a row.
            use = history - (_FIRST_HISTORY - 1e-6)
            usual = np.einsum("ta,tac->tc", use, weights) / use.sum(axis=1, keepdims=True)
            strength[member] = (use * (weights - usual[:, None]).var(axis=2)).sum(axis=1)
        self.design, best = keep_tuples(self.design, strength, tuples)
        chosen = self.weights[best]
        self.weights = aligned(chosen.size, np.uint16).reshape(chosen.shape)
        self.weights[...], self.history = chosen, self.history[best]


@step
def _add_cells(
    addresses: NDArray, image: int, patterns: NDArray, shift: int, weights: NDArray, sums: NDArray
) -> None:
    """Fill `sums` with each member's total at each position, over the tuples not dropped."""
    count, members, kept = patterns.shape
    _, tuples, rows, width = weights.shape
    positions = addresses.shape[3]
    for member in range(members):
        pattern = (image % count * members + member) * kept
        start = (image * members + member) * tuples * positions
        for position in range(positions):
            for first in range(0, width, _LANES):
                total = simd.zeros(32, _LANES)
                for index in range(kept):
                    number = simd.item(patterns, pattern + index)
                    address = simd.item(addresses, start + number * positions + position)
                    row = (member * tuples + number) * rows + address
                    cells = simd.shift_right(simd.load(weights, row * width + first, _LANES), shift)
                    total = simd.add(total, cells)
                simd.store(sums, (member * positions + position) * width + first, total)


@step
def _move_row(weights: NDArray, start: int, direction: NDArray, distance: int) -> None:
    rounding = (_OFFSET << _FRACTION_BITS) + (1 << _FRACTION_BITS - 1)
    for first in range(0, len(direction), _LANES):
        move = simd.add(simd.multiply(simd.load(direction, first, _LANES), distance), rounding)
        row = simd.load(weights, start + first, _LANES)
        moved = simd.maximum(simd.add(simd.shift_right(move, _FRACTION_BITS), row), _OFFSET)
        inverted = simd.maximum(simd.bit_xor(moved, -1), ~(_OFFSET + _WEIGHT_MAX))
        simd.store(weights, start + first, simd.bit_xor(inverted, -1))


@compiled
def _descend(
    addresses: NDArray,
    truth: NDArray,
    patterns: NDArray,
    dice: NDArray,
    priors: NDArray,
    pool_max: bool,
    shift: int,
    scale: float,
    rate: float,
    margin: float,
    weights: NDArray,
    history: NDArray,
    sums: NDArray,
    direction: NDArray,
    errors: NDArray,
) -> None:
    _, tuples, rows, width = weights.shape
    members, positions, classes = sums.shape[0], sums.shape[1], len(errors)
    for image in range(len(truth)):
        _add_cells(addresses, image, patterns, shift, weights, sums)
        highest = total = 0.0
        for slot in range(classes):
            score = 0
            for member in range(members):
                pooled = best = 0
                for position in range(positions):
                    value = sums[member, position, slot]
                    pooled += value
                    if value > sums[member, best, slot]:
                        best = position
                score += sums[member, best, slot] if pool_max else pooled
                sums[member, 0, slot] = best
            errors[slot] = score * scale + priors[slot] - margin * (slot == truth[image])
            if errors[slot] > highest:
                highest = errors[slot]
        for slot in range(classes):
            errors[slot] = np.exp(errors[slot] - highest)
            total += errors[slot]
        miss = 1 - errors[truth[image]] / total
        if miss <= _SMALLEST_MISS * dice[image]:
            continue
        boost = _SMALLEST_MISS / miss if miss < _SMALLEST_MISS else 1.0
        for slot in range(classes):
            errors[slot] = ((slot == truth[image]) - errors[slot] / total) * boost
        for member in range(members):
            for position in range(positions):
                energy = 0.0
                for slot in range(classes):
                    error = 0.0 if pool_max and sums[member, 0, slot] != position else errors[slot]
                    energy += error * error
                    direction[slot] = int(error * (1 << _FRACTION_BITS))
                if energy < 1e-6:
                    continue
                for index in range(patterns.shape[2]):
                    number = patterns[image % len(patterns), member, index]
                    at = ((image * members + member) * tuples + number) * positions + position
                    row = np.uint64((member * tuples + number) * rows + simd.item(addresses, at))
                    history[row] += np.float32(energy)
                    distance = np.int32(np.float32(rate) / np.sqrt(history[row]))
                    _move_row(weights, np.int64(row) * width, direction, distance)
