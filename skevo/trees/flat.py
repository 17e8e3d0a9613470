"""A tree is an array of nodes in prefix order, so a subtree is a slice.

Each node knows the size of its subtree: the first child stands right after its parent, and each
further child right after the subtree before it. A population is a 2-D array with a tree a row.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import scramble

NODE = np.dtype([("symbol", np.int32), ("size", np.int32), ("value", np.float32)], align=True)

Nodes = NDArray[Any]
Indices = NDArray[np.int64]


class Grammar(NamedTuple):
    """The trees that a search may make. The root has depth 1."""

    arity: Indices  # It covers every symbol, in use or not.
    functions: Indices
    terminals: Indices
    constant: int  # This is the terminal that carries a value, or -1.
    max_size: int
    max_depth: int
    initial_depth: int
    # New constants are uniform between these two, or standard normal if they are equal.
    lowest_constant: float = 0.0
    highest_constant: float = 0.0

    @classmethod
    def of(cls, arity: Sequence[int], symbols: Sequence[int], constant: int, **limits: int) -> Self:
        """Make the grammar that draws from `symbols`."""
        arities, used = np.array(arity, np.int64), np.array(symbols, np.int64)
        functions, terminals = used[arities[used] > 0], used[arities[used] == 0]
        whole = {name: int(limit) for name, limit in limits.items()}
        return cls(arities, functions, terminals, constant, **whole)


@helper
def measure(tree: Nodes, start: int, stop: int, arity: Indices) -> None:
    """Work out the sizes of `tree[start:stop]` from its symbols."""
    for position in range(stop - 1, start - 1, -1):
        end = position + 1
        for _ in range(arity[tree[position]["symbol"]]):
            end += tree[end]["size"]
        tree[position]["size"] = end - position


@helper
def child_at(tree: Nodes, parent: int, index: int) -> int:
    child = parent + 1
    for _ in range(index):
        child += tree[child]["size"]
    return child


@helper
def _child_toward(tree: Nodes, ancestor: int, position: int) -> int:
    child = ancestor + 1
    while child + tree[child]["size"] <= position:
        child += tree[child]["size"]
    return child


@helper
def depth_at(tree: Nodes, position: int) -> int:
    depth, ancestor = 1, 0
    while ancestor != position:
        ancestor = _child_toward(tree, ancestor, position)
        depth += 1
    return depth


@helper
def height_at(tree: Nodes, root: int, n_ending: Indices) -> int:
    """Give the depth of a subtree taken by itself. `n_ending` is room for a count for each node."""
    nodes, height, depth = tree[root:], 0, 0
    for position in range(nodes[0]["size"]):
        n_ending[position] = 0
    for position in range(nodes[0]["size"]):
        n_ending[position + nodes[position]["size"] - 1] += 1
        height = max(height, depth + 1)
        depth += 1 - n_ending[position]
    return height


@helper
def copy_nodes(target: Nodes, at: int, source: Nodes, start: int, count: int) -> int:
    """Copy `count` nodes, and return the position after them in `target`."""
    written, read = target[at:], source[start:]
    for offset in range(count):
        written[offset] = read[offset]
    return at + count


@helper
def splice(child: Nodes, parent: Nodes, point: int, donor: Nodes, root: int) -> None:
    """Write `parent` to `child`, with the subtree at `point` replaced by the donor's at `root`."""
    removed, added = parent[point]["size"], donor[root]["size"]
    end = copy_nodes(child, 0, parent, 0, point)
    end = copy_nodes(child, end, donor, root, added)
    copy_nodes(child, end, parent, point + removed, parent[0]["size"] - point - removed)
    ancestor = 0
    while ancestor != point:
        child[ancestor]["size"] += added - removed
        ancestor = _child_toward(parent, ancestor, point)


def fingerprints(trees: Nodes, rows: Indices, constant: int = -1) -> NDArray[np.uint64]:
    """Hash each tree's symbols, and the values of the symbol `constant`."""
    hashes = np.empty(len(rows), np.uint64)
    _fingerprint_all(trees, rows, constant, hashes)
    return hashes


def distinct(trees: Nodes, rows: Indices, constant: int = -1) -> Indices:
    """Find the places in `rows`, in order, where a fingerprint comes for the first time."""
    return np.sort(np.unique(fingerprints(trees, rows, constant), return_index=True)[1])


def count_distinct(trees: Nodes, rows: Indices, constant: int = -1) -> int:
    hashes = np.sort(fingerprints(trees, rows, constant))
    return len(rows) - int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def sizes_of(trees: Nodes, rows: Indices) -> Indices:
    return trees["size"][:, 0][rows]  # One index is twice as fast as two.


@helper
def fingerprint(tree: Nodes, root: int, constant: int) -> np.uint64:
    bits = np.uint64(0x6A09E667F3BCC908)
    for position in range(root, root + tree[root]["size"]):
        node = tree[position]
        word = np.uint64(node["symbol"])
        if node["symbol"] == constant:
            word += np.uint64(np.float32(node["value"]).view(np.uint32)) << np.uint64(32)
        bits = (bits ^ (bits >> np.uint64(29)) ^ word) * np.uint64(0x9E3779B97F4A7C15)
    return scramble(bits)


@kernel
def _fingerprint_all(trees: Nodes, rows: Indices, constant: int, out: NDArray[np.uint64]) -> None:
    for index in range(len(rows)):
        out[index] = fingerprint(trees[rows[index]], 0, constant)


def from_symbols(symbols: ArrayLike, values: ArrayLike, arity: Indices) -> Nodes:
    """Build a tree from outside data in prefix order, refusing whatever is not one tree."""
    labels = np.asarray(symbols, np.int64)
    if not len(labels) or labels.min() < 0 or labels.max() >= len(arity):
        raise ValueError("A tree is empty or has an unknown symbol.")
    open_slots = 1 + np.cumsum(arity[labels] - 1)
    if open_slots[-1] != 0 or (open_slots[:-1] < 1).any():
        raise ValueError("The symbols of a tree do not match their numbers of children.")
    tree = np.zeros(len(labels), NODE)
    tree["symbol"], tree["value"] = labels, values
    measure(tree, 0, len(tree), arity)
    return tree


def stack(trees: Sequence[Nodes], width: int) -> Nodes:
    """Make trees the rows of one array."""
    stacked = np.zeros((len(trees), width), NODE)
    for row, tree in zip(stacked, trees, strict=True):
        row[: len(tree)] = tree
    return stacked


def detached(tree: Nodes) -> Nodes:
    """Copy a tree out of its row, without the room after it."""
    return tree[: tree[0]["size"]].copy()


def detached_rows(trees: Nodes, rows: Indices) -> Nodes:
    """Copy some trees into an array just wide enough."""
    width = sizes_of(trees, rows).max(initial=1)
    # NumPy would copy records field by field, which is ten times slower than as bytes.
    return trees.view(np.uint8)[rows, : width * NODE.itemsize].view(NODE)
