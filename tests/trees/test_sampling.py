from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from skevo.trees.flat import Grammar
from skevo.trees.sampling import Draft, LabelIndex, Transitions, sample_children


def sample(forest, texts, parents, transitions, n=6000, arity=(0, 1, 2), names="xAB", depth=40):
    grammar = Grammar.of(
        arity, range(len(arity)), -1, max_size=80, max_depth=depth, initial_depth=4
    )
    woods = forest(grammar, len(texts) + n, names)
    for row, text in enumerate(texts):
        woods.plant(row, text)
    offspring = woods.offspring(parents, range(len(texts), len(texts) + n))
    labels = LabelIndex.of(woods.trees, offspring.parents, grammar)
    sample_children(offspring, grammar, transitions, labels, Draft.of(grammar))
    return [woods.read(row) for row in offspring.children], offspring


def assert_follows(observed, probabilities):
    counts = Counter(observed)
    assert set(counts) == set(probabilities)
    expected = [counts.total() * probability for probability in probabilities.values()]
    assert stats.chisquare([counts[key] for key in probabilities], expected).pvalue > 0.001


LETTERS = {"arity": (0, 0, 0, 0, 1, 2), "names": "pqrsAB"}


def test_alpha_takes_a_uniform_member_then_a_uniform_node(forest):
    texts, always_alpha = ["A(p)", "B(q, B(q, r))"], Transitions(1.0, 1.0, 1)
    children, _ = sample(forest, texts, [0, 1, 1], always_alpha, **LETTERS)
    reached = [child.children[0].symbol for child in children]
    assert_follows(reached, {"A": 1 / 6, "p": 1 / 6, "B": 4 / 15, "q": 4 / 15, "r": 2 / 15})


def test_beta_takes_a_member_with_the_label_then_a_node_then_the_same_child(forest):
    texts, always_beta = ["B(p, s)", "A(B(q, B(r, s)))", "A(s)"], Transitions(1.0, 0.0, 1)
    children, _ = sample(forest, texts, [0, 1, 2], always_beta, **LETTERS)
    under_b = [child.children for child in children if child.symbol == "B"]
    assert_follows([left.symbol for left, _ in under_b], {"p": 1 / 2, "q": 1 / 4, "r": 1 / 4})
    assert_follows([right.symbol for _, right in under_b], {"s": 3 / 4, "B": 1 / 4})


def test_each_slot_chooses_between_alpha_and_beta(forest):
    children, _ = sample(forest, ["B(p, q)"], [0], Transitions(1.0, 0.3, 1), **LETTERS)
    kept = 0.7 + 0.3 / 3
    pairs = [(a.symbol == "p", b.symbol == "q") for a, b in (child.children for child in children)]
    chance = {True: kept, False: 1 - kept}
    assert_follows(pairs, {(a, b): chance[a] * chance[b] for a in chance for b in chance})


@pytest.mark.parametrize("hazard", [0.1, 0.4])
def test_a_fragment_with_an_open_frontier_is_cut_with_the_given_probability(forest, hazard):
    # Every label occurs once, so a beta transition goes on in the same chain.
    chain = {"arity": (0, 1, 1, 1, 1, 1, 1), "names": "xABCDEF"}
    transitions = Transitions(hazard, 0.0, 1)
    children, offspring = sample(forest, ["A(B(C(D(E(F(x))))))"], [0], transitions, **chain)
    cuts = offspring.n_fragments[offspring.children] - 1
    assert stats.binomtest(int(cuts.sum()), 6 * len(children), hazard).pvalue > 0.001
    assert offspring.fragment_counts @ np.arange(81) == 7 * len(children)
    assert stats.binomtest(offspring.fragment_counts[7], 6000, (1 - hazard) ** 6).pvalue > 0.001


def test_a_child_without_a_transition_is_rejected(forest):
    _, offspring = sample(forest, ["B(A(x), x)"], [0], Transitions(0.1, 0.5), n=500)
    assert offspring.n_fragments[offspring.children].min() == 2


def test_parents_that_are_leaves_do_not_hang(forest):
    children, _ = sample(forest, ["x"], [0], Transitions(0.5, 0.5), n=5)
    assert {str(child) for child in children} == {"x"}


@settings(derandomize=True, deadline=None, max_examples=30)
@given(probability=st.floats(0, 1), alpha=st.floats(0, 1), depth=st.integers(3, 12))
def test_limits_hold(forest, probability, alpha, depth):
    transitions = Transitions(probability, alpha)
    children, _ = sample(
        forest, ["B(B(x, x), B(x, x))", "A(x)"], [0, 1], transitions, 30, depth=depth
    )
    assert all(child.depth <= depth and child.size <= 80 for child in children)
