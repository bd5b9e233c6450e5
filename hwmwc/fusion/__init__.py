"""Fusing classifiers: rules, rejection, diversity and voting theory, on plain arrays.

Scores are `[images, members, classes]`, votes are int `[images, members]`, and decisions and truth
are int `[images]`. Classes count from 0; -1 abstains, rejects, or marks a stranger. Rates are
percentages. Importing this needs only NumPy.
"""

from hwmwc.fusion.arrays import NO_CLASS
from hwmwc.fusion.calibration import Calibration, calibrate
from hwmwc.fusion.certificate import Certificate, lower_bound, rows_needed
from hwmwc.fusion.diversity import (
    Gain,
    agreement,
    disagreement,
    double_fault,
    gain,
    kappa,
    kappa_spread,
    pairwise_kappa,
    q_statistic,
)
from hwmwc.fusion.rejection import (
    Curve,
    OpenSetRates,
    Rates,
    margin_curve,
    open_set_rates,
    quorum_curve,
    rates,
)
from hwmwc.fusion.rules import RULES, decide, decide_with_margins, support
from hwmwc.fusion.voting import majority, member_votes, plurality, quorum, tally

__all__ = [
    "NO_CLASS",
    "RULES",
    "Calibration",
    "Certificate",
    "Curve",
    "Gain",
    "OpenSetRates",
    "Rates",
    "agreement",
    "calibrate",
    "decide",
    "decide_with_margins",
    "disagreement",
    "double_fault",
    "gain",
    "kappa",
    "kappa_spread",
    "lower_bound",
    "majority",
    "margin_curve",
    "member_votes",
    "open_set_rates",
    "pairwise_kappa",
    "plurality",
    "q_statistic",
    "quorum",
    "quorum_curve",
    "rates",
    "rows_needed",
    "support",
    "tally",
]
