"""PORTS: build a child from fragments, sampled by a random walk over the selected trees."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import inlined, kernel
from skevo.kernels.random import Stream, below, new_stream, restart, uniform
from skevo.trees.creation import put_symbol, random_terminal
from skevo.trees.flat import Grammar, Indices, Nodes, child_at, copy_nodes, measure
from skevo.trees.offspring import Offspring

# Parents that are single leaves never make a transition, so rejection needs a bound.
MAX_ATTEMPTS = 100

SLOT = np.dtype(
    [
        ("row", np.int64),  # This tree,
        ("position", np.int64),  # and this node of it, will fill the slot.
        ("depth", np.int64),
        ("parent_symbol", np.int64),
        ("index", np.int64),  # This is its place among its siblings.
        ("first_child", np.int64),
    ],
    align=True,
)


class Transitions(NamedTuple):
    probability: float  # This is the paper's p_t.
    alpha_ratio: float  # This is its p_alpha.
    fewest_fragments: int = 2  # A child made of one is a copy, and is sampled again.


class LabelIndex(NamedTuple):
    """Where each function stands in each tree, for the beta transition."""

    starts: NDArray[np.int32]  # For each row and symbol, its `positions` begin here.
    positions: NDArray[np.int32]

    @classmethod
    def of(cls, trees: Nodes, parents: Indices, grammar: Grammar) -> Self:
        n_labels = np.flatnonzero(grammar.arity)[-1] + 1
        index = cls(np.zeros((len(trees), n_labels + 2), np.int32), np.empty(trees.shape, np.int32))
        _index_labels(trees, np.flatnonzero(np.bincount(parents)), index)
        return index


class Draft(NamedTuple):
    """A child in the making."""

    slots: NDArray[Any]  # Siblings stand side by side.
    pending: Indices  # It holds the roots of fragments to come, then this one's frontier.
    fragment_sizes: Indices
    stream: Stream

    @classmethod
    def of(cls, grammar: Grammar) -> Self:
        room = grammar.max_size
        pending, fragment_sizes = np.empty((2, room), np.int64)
        return cls(np.empty(room, SLOT), pending, fragment_sizes, new_stream())


@kernel
def sample_children(
    offspring: Offspring,
    grammar: Grammar,
    transitions: Transitions,
    labels: LabelIndex,
    draft: Draft,
) -> None:
    for row in offspring.children:
        restart(draft.stream, offspring.key, row)
        child, n_fragments = offspring.trees[row], 0
        for _ in range(MAX_ATTEMPTS):
            n_fragments = _walk(offspring, grammar, transitions, labels, draft)
            if n_fragments >= transitions.fewest_fragments:
                break
        if n_fragments:
            _assemble(child, offspring.trees, grammar, draft)
        else:
            parent = offspring.trees[offspring.parents[below(draft.stream, len(offspring.parents))]]
            draft.fragment_sizes[0] = copy_nodes(child, 0, parent, 0, parent[0]["size"])
            n_fragments = 1
        offspring.n_fragments[row] = n_fragments
        for fragment in range(n_fragments):
            offspring.fragment_counts[draft.fragment_sizes[fragment]] += 1


@inlined
def _walk(
    offspring: Offspring,
    grammar: Grammar,
    transitions: Transitions,
    labels: LabelIndex,
    draft: Draft,
) -> int:
    """Fill the draft's slots. Returns the number of fragments, or 0 if the child is too large."""
    slots, pending, stream = draft.slots, draft.pending, draft.stream
    root = slots[0]
    root["row"] = offspring.parents[below(stream, len(offspring.parents))]
    root["position"], root["depth"] = 0, 1
    n_slots, n_fragments, fragment_size = 1, 0, 0
    n_roots = n_pending = current = 0
    while True:
        slot = slots[current]
        source = offspring.trees[slot["row"]]
        symbol, position = source[slot["position"]]["symbol"], slot["position"] + 1
        if n_slots + grammar.arity[symbol] > grammar.max_size:
            return 0
        slot["first_child"] = n_slots
        fragment_size += 1
        for index in range(grammar.arity[symbol]):
            opened = slots[n_slots]
            opened["row"], opened["position"] = slot["row"], position
            opened["parent_symbol"], opened["index"] = symbol, index
            opened["depth"] = slot["depth"] + 1
            if opened["depth"] < grammar.max_depth:
                pending[n_pending] = n_slots
                n_pending += 1
            elif source[position]["size"] == 1:
                fragment_size += 1
            position += source[position]["size"]
            n_slots += 1

        if n_pending > n_roots and uniform(stream) >= transitions.probability:
            chosen = n_roots + below(stream, n_pending - n_roots)
            n_pending -= 1
            current, pending[chosen] = pending[chosen], pending[n_pending]
            continue

        for frontier in range(n_roots, n_pending):
            is_alpha = uniform(stream) < transitions.alpha_ratio
            _transit(slots[pending[frontier]], is_alpha, offspring, labels, stream)
        draft.fragment_sizes[n_fragments] = fragment_size
        n_fragments += 1
        if not n_pending:
            return n_fragments
        n_roots = n_pending = n_pending - 1
        current, fragment_size = pending[n_pending], 0


@inlined
def _transit(
    slot: Any, is_alpha: bool, offspring: Offspring, labels: LabelIndex, stream: Stream
) -> None:
    """Point a slot at any node (alpha), or at one in the same place under its parent's label."""
    while True:
        row = slot["row"] = offspring.parents[below(stream, len(offspring.parents))]
        tree = offspring.trees[row]
        if is_alpha:
            slot["position"] = below(stream, tree[0]["size"])
            return
        start = labels.starts[row, slot["parent_symbol"]]
        count = labels.starts[row, slot["parent_symbol"] + 1] - start
        if count:  # Some member holds the label, since the slot's parent came from one.
            parent = labels.positions[row, start + below(stream, count)]
            slot["position"] = child_at(tree, parent, slot["index"])
            return


@inlined
def _assemble(child: Nodes, trees: Nodes, grammar: Grammar, draft: Draft) -> None:
    """Write the draft's slots in prefix order."""
    stack = draft.pending
    stack[0] = 0
    n_stacked, size = 1, 0
    while n_stacked:
        n_stacked -= 1
        slot = draft.slots[stack[n_stacked]]
        child[size] = trees[slot["row"], slot["position"]]
        arity = grammar.arity[child[size]["symbol"]]
        if arity and slot["depth"] >= grammar.max_depth:
            put_symbol(child, size, random_terminal(grammar, draft.stream), grammar, draft.stream)
        else:
            for index in range(arity):
                stack[n_stacked] = slot["first_child"] + arity - 1 - index
                n_stacked += 1
        size += 1
    measure(child, 0, size, grammar.arity)


@kernel
def _index_labels(trees: Nodes, rows: Indices, index: LabelIndex) -> None:
    """Sort each tree's inner nodes by symbol, by counting."""
    for row in rows:
        tree, starts = trees[row], index.starts[row]
        for position in range(tree[0]["size"]):
            if tree[position]["size"] > 1:
                starts[tree[position]["symbol"] + 2] += 1
        for symbol in range(2, len(starts)):
            starts[symbol] += starts[symbol - 1]
        for position in range(tree[0]["size"]):
            if tree[position]["size"] > 1:
                cursor = tree[position]["symbol"] + 1
                index.positions[row, starts[cursor]] = position
                starts[cursor] += 1
