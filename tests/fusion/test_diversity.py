import numpy as np
import pytest
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from hwmwc import fusion


@pytest.mark.parametrize("seed", range(20))
def test_kappa_equals_statsmodels(seed):
    rng = np.random.default_rng(seed)
    shape, classes = (rng.integers(5, 300), rng.integers(2, 20)), rng.integers(2, 200)
    shared, own = rng.integers(0, classes, (shape[0], 1)), rng.integers(0, classes, shape)
    votes = np.where(rng.random(shape) < seed / 20, shared, own)
    assert abs(fusion.kappa(votes) - fleiss_kappa(aggregate_raters(votes)[0])) < 1e-12


@pytest.mark.parametrize(
    "votes", [[[3, 3], [3, 3]], [[0], [1]], [[0, -1], [-1, 1]], np.zeros((0, 3), int)]
)
def test_undefined_kappa_is_nan(votes):
    assert fusion.agreement(fusion.kappa(votes)) == "undefined"


def test_an_abstention_is_a_missing_rating():
    votes = [[0, 0, 1], [1, 1, -1], [0, -1, 0], [-1, 2, -1]]
    observed, by_chance = (1 / 3 + 1 + 1) / 3, (4 / 7) ** 2 + (3 / 7) ** 2
    assert fusion.kappa(votes) == pytest.approx((observed - by_chance) / (1 - by_chance))


def test_spread_and_reading():
    assert fusion.kappa_spread([[[0, 0], [1, 1]], [[0, 1], [1, 0]]]) == pytest.approx((0, 2**0.5))
    assert list(map(fusion.agreement, (0.39, 0.4, 0.75))) == ["poor", "good", "excellent"]


def test_pairwise_measures():
    both, first, second, neither = [[0, 0]] * 5, [[0, 1]] * 2, [[2, 0]], [[1, 1], [1, -1]]
    votes, truth = both + first + second + neither, [0] * 10
    assert fusion.disagreement(votes).tolist() == [[0, 0.4], [0.4, 0]]
    assert fusion.double_fault(votes, truth)[0, 1] == 0.2
    assert fusion.q_statistic(votes, truth)[0, 1] == pytest.approx((5 * 2 - 2) / (5 * 2 + 2))
    assert fusion.pairwise_kappa(votes)[1].tolist() == [fusion.kappa(votes), 1]


def test_gain_gives_the_papers_figures_for_l4_to_l8():
    gain = fusion.gain([30.7, 11.9, 6.1, 5.4, 9.3], 2.9)
    assert (gain.absolute, gain.relative) == pytest.approx((2.5, 46.30), abs=0.005)
    assert fusion.gain([0, 5], 1).relative is None


@pytest.mark.parametrize("members", [6, 14])
@pytest.mark.parametrize("rule", ["majority", "sum"])
def test_best_subset_finds_the_members_that_cover_for_each_other(members, rule):
    rng = np.random.default_rng(0)
    truth, votes = rng.integers(0, 9, 300), rng.integers(0, 9, (300, members))
    for third, member in enumerate([1, 2, 4]):
        votes[:, member] = np.where(np.arange(300) % 3 == third, (truth + 1) % 9, truth)
    subset = fusion.best_subset(votes if rule == "majority" else np.eye(9)[votes], truth, rule)
    assert (subset.members, subset.rates.recognition) == ((1, 2, 4), 100)
