"""PORTS: build a child from fragments, sampled by a random walk over the selected trees.

The paper tosses a coin before each node of a fragment. Here one draw tells how many tosses will
pass before the next transition, so a subtree that they cover is taken whole, without a walk.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper, inlined, kernel
from skevo.kernels.random import Stream, below, failures, new_stream, restart, uniform
from skevo.trees.creation import put_symbol, random_terminal
from skevo.trees.flat import Grammar, Indices, Nodes, child_at, copy_nodes, height_at
from skevo.trees.offspring import Offspring

# Parents that are single leaves never make a transition, so rejection needs a bound.
MAX_ATTEMPTS = 100

# This is the place in the child that a node of a source tree has, or would have had.
SLOT = np.dtype(
    [
        ("depth", np.int32),
        ("parent_symbol", np.int32),
        ("index", np.int32),  # This is its place among its siblings.
        ("is_open", np.bool_),  # If so, the fragment does not reach it.
    ],
    align=True,
)
# A child is a linked list of slices of source trees. They come in pairs: the first starts at the
# root of a fragment, and the second goes on with the parent's fragment after it.
SLICE = np.dtype([(name, np.int32) for name in ("row", "start", "stop", "next")], align=True)
_END = -1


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
        room = len(trees), np.flatnonzero(grammar.arity)[-1] + 4
        index = cls(np.empty(room, np.int32), np.empty(trees.shape, np.int32))
        _index_labels(trees, np.flatnonzero(np.bincount(parents)), index)
        return index


class Draft(NamedTuple):
    """A child in the making."""

    slices: NDArray[Any]
    roots: NDArray[Any]  # For each pair of slices, this is the slot that it fills.
    slots: NDArray[Any]  # These go by position in the present fragment's source tree.
    stack: Indices
    fragment_sizes: Indices
    stream: Stream

    @classmethod
    def of(cls, grammar: Grammar) -> Self:
        room = grammar.max_size + 1
        roots, slots = np.empty((2, 2 * room), SLOT)
        stack, fragment_sizes = np.empty((2, room), np.int64)
        return cls(np.empty(4 * room, SLICE), roots, slots, stack, fragment_sizes, new_stream())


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
                _assemble(child, offspring.trees, grammar, draft)
                break
        else:
            parent = offspring.trees[_any_parent(offspring, draft.stream)]
            draft.fragment_sizes[0] = copy_nodes(child, 0, parent, 0, parent[0]["size"])
            n_fragments = 1
        offspring.n_fragments[row] = n_fragments
        for fragment in range(n_fragments):
            offspring.fragment_counts[draft.fragment_sizes[fragment]] += 1


@helper
def _any_parent(offspring: Offspring, stream: Stream) -> int:
    return offspring.parents[below(stream, len(offspring.parents))]


@inlined
def _walk(
    offspring: Offspring,
    grammar: Grammar,
    transitions: Transitions,
    labels: LabelIndex,
    draft: Draft,
) -> int:
    """Fill the draft's slices. Returns the number of fragments, or 0 to reject the child."""
    slices, stream = draft.slices, draft.stream
    row, root = _any_parent(offspring, stream), 0
    # The coin has no memory, so the steps that one fragment leaves over serve the next.
    n_steps = failures(stream, transitions.probability)
    if n_steps >= offspring.trees[row, 0]["size"] - 1 and transitions.fewest_fragments > 1:
        return 0
    slices[0]["next"], draft.roots[0]["depth"] = _END, 1
    pair, n_pairs, n_fragments, size = -1, 1, 0, 1
    while pair + 1 < n_pairs:
        pair += 1
        slot, first = draft.roots[pair], slices[2 * pair]
        if slot["depth"] >= grammar.max_depth:
            continue
        if pair:
            is_alpha = uniform(stream) < transitions.alpha_ratio
            row, root = _transit(slot, is_alpha, offspring, labels, stream)
        source, earlier_pairs = offspring.trees[row], n_pairs
        n_nodes = source[root]["size"]
        first["row"], first["start"], first["stop"] = row, root, root + n_nodes
        if n_steps >= n_nodes - 1 and _clears_limit(source, root, slot, grammar, draft):
            n_steps -= n_nodes - 1
        else:
            draft.slots[root] = slot
            n_steps = _grow(source, root, n_steps, grammar, draft)
            if n_steps < 0:
                n_steps = failures(stream, transitions.probability)
            n_pairs, n_nodes = _cut(source, 2 * pair, n_pairs, draft)
        size += n_nodes - 1 + n_pairs - earlier_pairs
        if size > grammar.max_size:
            return 0
        draft.fragment_sizes[n_fragments] = n_nodes
        n_fragments += 1
    return n_fragments


@inlined
def _clears_limit(source: Nodes, root: int, slot: Any, grammar: Grammar, draft: Draft) -> bool:
    """Tell whether a subtree in a slot stays above the depth limit, where nodes take no step."""
    room = grammar.max_depth - slot["depth"]
    return source[root]["size"] <= room or height_at(source, root, draft.stack) <= room


@inlined
def _grow(source: Nodes, root: int, n_steps: int, grammar: Grammar, draft: Draft) -> int:
    """Fill the root's slot, and then random ones of the frontier, each for one step.

    Returns the steps left, or -1 if they ran out before the frontier did.
    """
    slots, frontier, n_open, position = draft.slots, draft.stack, 0, root
    while True:
        node, filled = source[position], slots[position]
        filled["is_open"], depth = False, filled["depth"] + 1
        child, index, is_free = position + 1, 0, depth < grammar.max_depth
        while child < position + node["size"]:
            slot, size = slots[child], source[child]["size"]
            slot["depth"], slot["parent_symbol"], slot["index"] = depth, node["symbol"], index
            slot["is_open"] = is_free | (size > 1)
            frontier[n_open] = child
            n_open, child, index = n_open + is_free, child + size, index + 1
        if not (n_open and n_steps):
            return -1 if n_open else n_steps
        chosen = below(draft.stream, n_open)
        n_open, n_steps = n_open - 1, n_steps - 1
        position, frontier[chosen] = frontier[chosen], frontier[n_open]


@inlined
def _cut(source: Nodes, last: int, n_pairs: int, draft: Draft) -> tuple[int, int]:
    """Split a slice at each open slot. Returns the number of pairs, and of the nodes kept."""
    slices, whole = draft.slices, draft.slices[last]
    position, stop, after, n_kept = whole["start"], whole["stop"], whole["next"], 0
    while position < stop:
        if draft.slots[position]["is_open"]:
            draft.roots[n_pairs] = draft.slots[position]
            slices[last]["stop"], slices[last]["next"] = position, 2 * n_pairs
            # At the depth limit, this one node stays until a terminal takes its place.
            _set_slice(slices[2 * n_pairs], whole["row"], position, position + 1, 2 * n_pairs + 1)
            position += source[position]["size"]
            last, n_pairs = 2 * n_pairs + 1, n_pairs + 1
            _set_slice(slices[last], whole["row"], position, stop, after)
        else:
            position, n_kept = position + 1, n_kept + 1
    return n_pairs, n_kept


@helper
def _set_slice(piece: Any, row: int, start: int, stop: int, following: int) -> None:
    piece["row"], piece["start"], piece["stop"], piece["next"] = row, start, stop, following


@inlined
def _transit(
    slot: Any, is_alpha: bool, offspring: Offspring, labels: LabelIndex, stream: Stream
) -> tuple[int, int]:
    """Find any node (alpha), or one in the slot's place under its parent's label, and its row."""
    while True:
        row = _any_parent(offspring, stream)
        tree = offspring.trees[row]
        if is_alpha:
            return row, below(stream, tree[0]["size"])
        start = labels.starts[row, slot["parent_symbol"]]
        count = labels.starts[row, slot["parent_symbol"] + 1] - start
        if count:  # Some member holds the label, since the slot's parent came from one.
            parent = labels.positions[row, start + below(stream, count)]
            return row, child_at(tree, parent, slot["index"])


@inlined
def _assemble(child: Nodes, trees: Nodes, grammar: Grammar, draft: Draft) -> None:
    """Copy the draft's slices in order, and mend the sizes."""
    current = size = 0
    while current != _END:
        piece = draft.slices[current]
        if current % 2 == 0 and draft.roots[current // 2]["depth"] >= grammar.max_depth:
            put_symbol(child, size, random_terminal(grammar, draft.stream), grammar, draft.stream)
            size += 1
        else:
            count = piece["stop"] - piece["start"]
            size = copy_nodes(child, size, trees[piece["row"]], piece["start"], count)
        current = piece["next"]
    # A subtree ends where its last child's does. With a stack of ends, that takes no branch.
    ends, height = draft.stack, 0
    for position in range(size - 1, -1, -1):
        ends[height] = position + 1
        height -= grammar.arity[child[position]["symbol"]]
        child[position]["size"] = ends[height] - position
        height += 1


@kernel
def _index_labels(trees: Nodes, rows: Indices, index: LabelIndex) -> None:
    """Sort each tree's nodes by symbol, by counting. Those above all functions count as one."""
    highest = 0
    for row in rows:
        for node in trees[row, : trees[row, 0]["size"]]:
            highest = max(highest, node["symbol"] * (node["size"] > 1))
    for row in rows:
        tree, starts, positions = trees[row], index.starts[row], index.positions[row]
        for label in range(highest + 4):
            starts[label] = 0
        for position in range(tree[0]["size"]):
            starts[min(tree[position]["symbol"], highest + 1) + 2] += 1
        for label in range(2, highest + 3):
            starts[label] += starts[label - 1]
        for position in range(tree[0]["size"]):
            cursor = min(tree[position]["symbol"], highest + 1) + 1
            positions[starts[cursor]] = position
            starts[cursor] += 1
