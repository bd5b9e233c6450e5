import numpy as np
import pytest

from hwmwc import fusion


def test_rates():
    rates = fusion.rates([0, 1, 1, 2, -1], [0, 1, 1, 0, 0])
    assert rates == fusion.Rates(5, recognition=60, error=20, rejection=20, reliability=75)
    assert fusion.rates([-1], [0]).reliability is None
    with pytest.raises(ValueError, match="2 labels for 1 images"):
        fusion.rates([0], [0, 1])


def test_a_stranger_is_never_recognised():
    decisions, truth = [-1, -1, -1, 2, 0, 0, 1, -1, -1], [-1, -1, -1, -1, 0, 0, 0, 0, 0]
    assert fusion.rates(decisions, truth).reliability == 50
    assert fusion.open_set_rates(decisions, truth) == fusion.OpenSetRates(4, 25, 40, 20)


def assert_point(curve, at, rates):
    for name in ("recognition", "error", "rejection"):
        assert getattr(curve, name)[at] == pytest.approx(getattr(rates, name))


def test_curves_agree_with_deciding_at_each_threshold():
    rng = np.random.default_rng(0)
    scores, truth = rng.integers(0, 6, (300, 5, 3)), rng.integers(-1, 3, 300)
    curve = fusion.margin_curve(*fusion.decide_with_margins(scores, "total"), truth)
    assert len(curve.thresholds) > 5
    for at, margin in enumerate(curve.thresholds):
        decisions = fusion.decide(scores, "total", min_margin=margin)
        assert_point(curve, at, fusion.rates(decisions, truth))
    votes, weights = fusion.member_votes(scores), [2, 1, 0, 1, 1]
    curve = fusion.quorum_curve(votes, truth, weights)
    for at in range(5):
        assert_point(curve, at, fusion.rates(fusion.quorum(votes, at + 1, weights), truth))
