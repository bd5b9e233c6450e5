"""Figures from Sirlantzis, Hoque and Fairhurst, "Diversity in multiple classifier ensembles based
on binary feature quantisation with application to face recognition" (2008), Tables 1 to 6.

They are only ever shown beside ours. Errors are percentages.
"""

from typing import NamedTuple

_ORDERED = 96.5, 95.3, 62.7, 30.7, 11.9, 6.1, 5.4, 9.3
_RANDOM = 12.5, 14.2, 12.9, 11.9, 12.1, 12.9, 13.5, 13.2, 12.0, 11.6
MEMBERS = {
    f"{family}{number}": error
    for family, errors in (("L", _ORDERED), ("R", _RANDOM))
    for number, error in enumerate(errors, 1)
}


class Ensemble(NamedTuple):
    """A row of Tables 2 and 4, or 3 and 5. The paper gives no vote for pairs."""

    mean: float
    deviation: float
    best: float
    sum: float
    vote: float | None
    absolute_gain: float
    relative_gain: float
    kappa: float
    kappa_deviation: float


ENSEMBLES = {
    "L1-L8": Ensemble(39.76, 37.54, 5.4, 3.0, 5.7, 2.4, 44.44, 0.3723, 0.0170),
    "L1-L4": Ensemble(71.35, 27.92, 30.7, 33.1, 64.5, -2.4, -7.82, 0.0917, 0.0115),
    "L3-L6": Ensemble(27.90, 22.98, 6.1, 5.5, 12.9, 0.6, 9.84, 0.5566, 0.0334),
    "L4-L8": Ensemble(12.68, 9.82, 5.4, 2.9, 4.5, 2.5, 46.30, 0.7988, 0.0246),
    "L5-L8": Ensemble(8.18, 3.45, 5.4, 3.1, 4.7, 2.3, 42.59, 0.8767, 0.0224),
    "L3,L4": Ensemble(46.80, 17.44, 30.7, 31.7, None, -1.7, -3.26, 0.3709, 0.0346),
    "L4,L5": Ensemble(21.30, 10.43, 11.9, 11.8, None, 0.1, 0.84, 0.6842, 0.0343),
    "L6,L7": Ensemble(5.75, 2.28, 5.4, 3.6, None, 1.8, 33.3, 0.9263, 0.0280),
    "L7,L8": Ensemble(7.35, 2.58, 5.4, 4.5, None, 0.9, 16.67, 0.8769, 0.0210),
    "R1-R10": Ensemble(12.68, 3.62, 11.6, 6.7, 6.7, 4.9, 42.24, 0.8450, 0.0285),
    "R1-R4": Ensemble(12.88, 3.20, 11.9, 7.9, 9.3, 4.0, 33.61, 0.8454, 0.0230),
    "R4-R7": Ensemble(12.60, 3.86, 11.9, 7.2, 8.6, 6.3, 39.50, 0.8392, 0.0312),
    "R7-R10": Ensemble(12.58, 3.75, 11.6, 7.2, 9.9, 4.4, 37.93, 0.8419, 0.0294),
    "R4,R10": Ensemble(11.75, 4.71, 11.6, 8.2, None, 3.4, 29.31, 0.8497, 0.0515),
    "R2,R7": Ensemble(13.85, 2.98, 13.5, 10.6, None, 2.9, 21.48, 0.8194, 0.0375),
}
MISPRINTS = {
    "L": "The paper prints a gain of -1.70 for L3,L4; its own errors give -1.00.",
    "R": "The paper prints a gain of 6.30 for R4-R7; its own errors give 4.70.",
}

EIGENFACES = 10.0
OTHER_METHODS = {
    "self-organising map + convolutional network": 3.8,
    "top-bottom hidden Markov model": 13.0,
    "pseudo-2D hidden Markov model": 5.0,
}


def members_of(ensemble: str) -> list[str]:
    """L4-L6 stands for L4, L5 and L6, and L4,L6 for those two."""
    if "," in ensemble:
        return ensemble.split(",")
    names = list(MEMBERS)
    first, last = map(names.index, ensemble.split("-"))
    return names[first : last + 1]
