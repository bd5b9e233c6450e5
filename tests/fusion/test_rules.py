from fractions import Fraction
from itertools import permutations
from math import prod
from statistics import median

import numpy as np
import pytest

from hwmwc import fusion

COMBINE = {"sum": sum, "product": prod, "min": min, "max": max, "median": median}


def exact_decision(image, rule):
    shares = [
        [Fraction(score, sum(row)) if sum(row) else Fraction(1, len(row)) for score in row]
        for row in image
    ]
    fused = [COMBINE[rule](column) for column in zip(*shares, strict=True)]
    return fused.index(max(fused)) if fused.count(max(fused)) == 1 else -1


@pytest.mark.parametrize("rule", COMBINE)
@pytest.mark.parametrize("members", [1, 3, 4])
def test_share_rules_equal_exact_fractions(rule, members):
    scores = np.random.default_rng(members).integers(0, 4, (400, members, 3))
    expected = [exact_decision(image, rule) for image in scores.tolist()]
    assert -1 in expected
    assert fusion.decide(scores, rule).tolist() == expected


@pytest.mark.parametrize("rule", ["sum", "total", "balanced", "product"])
@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_permuted_scores_tie_despite_rounding(rule, dtype):
    rows = (np.random.default_rng(0).random((300, 3)) * 1000).astype(dtype)
    scores = rows[:, list(permutations(range(3)))]
    assert (fusion.decide(scores, rule, chance=1 / 3, highest=1000) == -1).all()
    assert (fusion.support(scores, rule, chance=1 / 3, highest=1000).argmax(axis=1) == 0).all()


def test_a_lead_smaller_than_a_float_can_hold_still_wins():
    n = 10**9
    scores = [[[n + 1, n], [n + 1, n + 2]], [[n, n + 1], [n + 2, n + 1]]]
    assert fusion.decide(scores, "sum").tolist() == [0, 1]


def test_sum_normalises_and_total_does_not():
    scores = [[[60, 40], [1, 9]]]
    assert fusion.support(scores, "sum")[0] == pytest.approx([0.7, 1.3])
    assert fusion.support(scores, "total").tolist() == [[61, 49]]


def test_balanced_measures_excess_over_chance_and_ignores_a_saturated_class():
    fused = fusion.support([[[9, 6, 10]]], "balanced", chance=[[8, 2, 10]], highest=10)
    assert fused.tolist() == [[0.5, 0.5, 0]]


def test_product_of_many_members_does_not_underflow():
    scores = np.ones((1, 255, 1000), int)
    scores[0, 0, 7] = 2
    assert fusion.decide(scores, "product").tolist() == [7]


@pytest.mark.parametrize("rule", fusion.RULES)
def test_a_weight_repeats_a_member(rule):
    rng = np.random.default_rng(1)
    scores, chance, repeated = rng.integers(0, 9, (200, 3, 4)), rng.random((3, 4)), [0, 0, 2]
    weighted = fusion.decide(scores, rule, chance=chance, highest=9, weights=[2, 0, 1])
    plain = fusion.decide(scores[:, repeated], rule, chance=chance[repeated], highest=9)
    assert (weighted == plain).all()


@pytest.mark.parametrize("rule", ["plurality", "majority"])
def test_voting_on_scores_is_voting_on_members_votes(rule):
    scores = np.random.default_rng(2).integers(0, 4, (30_000, 4, 3))
    assert (fusion.decide(scores, rule) == getattr(fusion, rule)(fusion.member_votes(scores))).all()


def test_margins_and_the_least_margin():
    scores = [[[5, 2, 1]], [[4, 3, 0]], [[2, 2, 0]]]
    assert fusion.decide_with_margins(scores, "total")[1].tolist() == [3, 1, 0]
    assert fusion.decide(scores, "total", min_margin=3).tolist() == [0, -1, -1]
    assert fusion.decide([[[5]], [[1]]], "total", min_margin=3).tolist() == [0, -1]


@pytest.mark.parametrize(
    ("scores", "rule", "cause"),
    [
        ([[1, 2]], "sum", "shape"),
        ([[[1, 2]]], "mean", "one of sum"),
        ([[[1, -2]]], "product", "0 or more"),
        ([[[1, np.nan]]], "total", "finite"),
        ([[[1, 2]]], "balanced", "chance"),
    ],
)
def test_bad_input_names_its_cause(scores, rule, cause):
    with pytest.raises(ValueError, match=cause):
        fusion.decide(scores, rule)
