"""Fused support as shares that add up to 1."""

import numpy as np
from numpy.typing import NDArray

from hwmwc.model.trained import Model

# Logits for the whole range of a member's score, chosen for log loss on faces and digits.
_SHARPNESS = {"balanced": 20.0, "total": 90.0}


def probabilities(model: Model, scores: NDArray, rule: str | None = None) -> NDArray[np.float64]:
    """`[images, classes]`, largest exactly where the support is."""
    rule = rule or model.rule
    support = model.support(scores, rule)
    best = support.max(axis=1, keepdims=True)
    if rule in _SHARPNESS:
        span = model.design.members * (model.design.score_max if rule == "total" else 1)
        weights = np.exp((support - best) * (_SHARPNESS[rule] / span))
    else:  # Shares or votes already, unless nothing has any.
        weights = np.where(best > 0, support, 1.0)
    shares = weights / weights.sum(axis=1, keepdims=True)
    # Rounding must not let a runner-up draw level.
    below_best = np.nextafter(shares.max(axis=1, keepdims=True), 0)
    return np.where(support == best, shares, np.minimum(shares, below_best))
