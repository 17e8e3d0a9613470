import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from skevo.trees.flat import Grammar
from skevo.trees.sampling import Draft, LabelIndex, Transitions, sample_children
from skevo.trees.text import Tree, parse


def sample(
    forest, texts, parents, transitions, n=6000, arity=(0, 1, 2), names="xAB", depth=40, size=80
):
    limits = {"max_size": size, "max_depth": depth, "initial_depth": 4}
    grammar = Grammar.of(arity, range(len(arity)), -1, **limits)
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


def plain_child(parents, transitions, max_depth, rng):
    """The paper's walk, with a coin for each node. Gives a child and its number of fragments."""
    n_fragments = 0

    def transit(label, index):
        if rng.random() < transitions.alpha_ratio:
            return rng.choice(list(rng.choice(parents).walk()))
        holders = [[node for node in tree.walk() if node.symbol == label] for tree in parents]
        return rng.choice(rng.choice([nodes for nodes in holders if nodes])).children[index]

    def fragment(root, root_depth):
        nonlocal n_fragments
        n_fragments += 1
        filled, frontier = set(), [((), root)]
        while frontier and not (filled and rng.random() < transitions.probability):
            path, node = frontier.pop(rng.randrange(len(frontier)))
            filled.add(path)
            if root_depth + len(path) + 1 < max_depth:
                frontier += [((*path, at), child) for at, child in enumerate(node.children)]

        def build(path, node, label):
            if root_depth + len(path) == max_depth:
                return Tree(rng.choice("xy")) if node.children else node
            if path not in filled:
                return fragment(transit(label, path[-1]), root_depth + len(path))
            parts = [build((*path, at), each, node.symbol) for at, each in enumerate(node.children)]
            return Tree(node.symbol, tuple(parts))

        return build((), root, None)

    return fragment(rng.choice(parents), 1), n_fragments


@pytest.mark.parametrize(
    ("probability", "alpha", "depth", "size"),
    [(0.1, 0.9, 5, 12), (0.4, 0.3, 4, 11), (0.2, 0, 9, 14)],
)
def test_children_are_distributed_as_by_the_papers_walk(forest, probability, alpha, depth, size):
    texts, arity = ["B(A(B(x, y)), C(x, A(x), y))", "A(B(y, A(x)))", "y"], (0, 0, 1, 2, 3)
    transitions, rng, expected = Transitions(probability, alpha), random.Random(0), Counter()
    parents = [parse(text, dict(zip("xyABC", arity, strict=True))) for text in texts]
    while expected.total() < 6000:
        child, n_fragments = plain_child(parents, transitions, depth, rng)
        if n_fragments > 1 and child.size <= size:
            expected[child, n_fragments] += 1
    children, offspring = sample(
        forest, texts, [0, 1, 2], transitions, 6000, arity, "xyABC", depth, size
    )
    found = Counter(zip(children, offspring.n_fragments[offspring.children], strict=True))
    common = [key for key, count in (found + expected).items() if count >= 10]
    table = [[counts[key] for key in common] for counts in (found, expected)]
    assert stats.chi2_contingency([[*row, 6001 - sum(row)] for row in table]).pvalue > 0.001
