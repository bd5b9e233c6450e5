"""Recognition, error and rejection, and how a threshold trades one for another."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwmwc.fusion.arrays import NO_CLASS, as_labels, as_margins, as_truth, as_votes, as_weights
from hwmwc.fusion.voting import tally


def percent(part: float, whole: float) -> float | None:
    return float(100 * part / whole) if whole else None


@dataclass(frozen=True)
class Rates:
    """Percentages of `images` that add up to 100. Reliability is the share of accepted images
    that are right, and None if all are rejected. Rates from theory have 0 images."""

    images: int
    recognition: float
    error: float
    rejection: float
    reliability: float | None

    @property
    def missed(self) -> float:
        """The error when a rejection counts as one."""
        return self.error + self.rejection

    def to_dict(self) -> dict[str, float | None]:
        return asdict(self)


def rates(decisions: ArrayLike, truth: ArrayLike) -> Rates:
    """A decision of -1 rejects. A truth of -1 is a stranger, whom it is an error to accept."""
    decisions = as_labels("decisions", decisions, "images")
    truth = as_truth(truth, len(decisions))
    accepted = decisions != NO_CLASS
    images, taken = len(truth), int(accepted.sum())
    right = int((accepted & (decisions == truth)).sum())
    return Rates(
        images,
        recognition=100 * right / images,
        error=100 * (taken - right) / images,
        rejection=100 * (images - taken) / images,
        reliability=percent(right, taken),
    )


def member_rates(votes: ArrayLike, truth: ArrayLike) -> list[Rates]:
    """Each member's rates on its own, an abstention being a rejection."""
    return [rates(column, truth) for column in as_votes(votes).T]


@dataclass(frozen=True)
class OpenSetRates:
    """`false_accept` is a percentage of the `strangers`' images; `false_reject` and
    `misidentified` are percentages of the others. Each is None without such images."""

    strangers: int
    false_accept: float | None
    false_reject: float | None
    misidentified: float | None

    def to_dict(self) -> dict[str, float | None]:
        return asdict(self)


def open_set_rates(decisions: ArrayLike, truth: ArrayLike) -> OpenSetRates:
    """A truth of -1 marks a stranger: an image of no class that the classifier has learnt."""
    decisions = as_labels("decisions", decisions, "images")
    truth = as_truth(truth, len(decisions))
    accepted, known = decisions != NO_CLASS, truth != NO_CLASS
    strangers = int((~known).sum())
    return OpenSetRates(
        strangers,
        percent((accepted & ~known).sum(), strangers),
        percent((~accepted & known).sum(), known.sum()),
        percent((accepted & known & (decisions != truth)).sum(), known.sum()),
    )


@dataclass(frozen=True, eq=False)
class Curve:
    """An error-reject curve. At each of the rising `thresholds`, `right` and `wrong` count the
    images accepted with at least that confidence; the properties are percentages."""

    images: int
    thresholds: NDArray
    right: NDArray[np.int64]
    wrong: NDArray[np.int64]

    @property
    def recognition(self) -> NDArray[np.float64]:
        return 100 * self.right / self.images

    @property
    def error(self) -> NDArray[np.float64]:
        return 100 * self.wrong / self.images

    @property
    def rejection(self) -> NDArray[np.float64]:
        return 100 * (self.images - self.right - self.wrong) / self.images

    @property
    def reliability(self) -> NDArray[np.float64]:
        """NaN where nothing is accepted."""
        with np.errstate(invalid="ignore"):
            return 100 * self.right / (self.right + self.wrong)


def margin_curve(
    decisions: ArrayLike, margins: ArrayLike, truth: ArrayLike, thresholds: ArrayLike | None = None
) -> Curve:
    """The curve of rejecting margins under each threshold: by default, every margin that occurs."""
    decisions = as_labels("decisions", decisions, "images")
    truth = as_truth(truth, len(decisions))
    margins = as_margins(margins, len(decisions))
    thresholds = np.unique(margins if thresholds is None else thresholds)
    accepted = decisions != NO_CLASS
    right, wrong = (
        group.sum() - np.searchsorted(np.sort(margins[group]), thresholds)
        for group in (accepted & (decisions == truth), accepted & (decisions != truth))
    )
    return Curve(len(truth), thresholds, right, wrong)


def quorum_curve(votes: ArrayLike, truth: ArrayLike, weights: ArrayLike | None = None) -> Curve:
    """The curve over every quorum, from 1 vote (plurality) to all (unanimity)."""
    votes = as_votes(votes)
    total = as_weights(weights, votes.shape[1]).sum()
    return margin_curve(*tally(votes, weights), truth, np.arange(1, total + 1))
