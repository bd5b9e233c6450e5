from collections import Counter

import numpy as np
import pytest

from hwmwc import fusion


def counted_decision(row, weights, needed):
    counts = Counter(vote for vote in np.repeat(row, weights).tolist() if vote >= 0)
    (leader, most), (_, runner_up), *_ = [*counts.most_common(), (-1, 0), (-1, 0)]
    return leader if most >= needed and most > runner_up else -1


@pytest.mark.parametrize("seed", range(12))
def test_rules_equal_plain_counting(seed):
    rng = np.random.default_rng(seed)
    members = int(rng.integers(1, 9))
    votes = rng.choice([-1, 0, 1, [127, 128, 2**40][seed % 3]], (150, members))
    weights = rng.integers(0, [3, 200][seed % 2], members) + np.eye(members, dtype=int)[0]
    needed = int(rng.integers(1, weights.sum() + 1))
    for decisions, least in (
        (fusion.plurality(votes, weights), 1),
        (fusion.majority(votes, weights), weights.sum() // 2 + 1),
        (fusion.quorum(votes, needed, weights), needed),
    ):
        assert decisions.tolist() == [counted_decision(row, weights, least) for row in votes]


def test_abstentions_count_against_a_majority_but_not_a_plurality():
    votes = [[3, 3, -1, -1], [3, 3, 3, -1], [-1, -1, -1, -1], [1, 2, 1, 2]]
    assert fusion.majority(votes).tolist() == [-1, 3, -1, -1]
    assert fusion.plurality(votes).tolist() == [3, 3, -1, -1]


def test_a_member_with_a_tied_best_score_abstains():
    assert fusion.member_votes([[[1, 5, 2], [4, 0, 4]]]).tolist() == [[1, -1]]


@pytest.mark.parametrize("seed", range(40))
def test_one_more_expert_lowers_both_rates_from_odd_and_raises_them_from_even(seed):
    rng = np.random.default_rng(seed)
    classes = int(rng.integers(2, 5))
    truth, votes = rng.integers(0, classes, 60), rng.integers(-1, classes, (60, 10))
    votes = np.where(
        rng.random(votes.shape) < rng.random(), votes[:, rng.integers(0, 10, 10)], votes
    )
    for experts in range(1, 10):
        before, after = (
            fusion.rates(fusion.majority(votes[:, :n]), truth) for n in (experts, experts + 1)
        )
        odd, even = (before, after) if experts % 2 else (after, before)
        assert even.recognition <= odd.recognition
        assert even.error <= odd.error


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fusion.majority([1, 2]), "shape"),
        (lambda: fusion.majority([["a", "b"]]), "class numbers"),
        (lambda: fusion.majority([[0, -2]]), "-1 for none"),
        (lambda: fusion.majority([[0, 1]], [0, 0]), "not all 0"),
        (lambda: fusion.majority([[0, 1]], [0.5, 1]), "whole numbers"),
        (lambda: fusion.quorum([[0, 1]], 3), "1 to 2 votes"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
