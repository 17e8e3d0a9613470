"""Grow one regression tree, best leaf first, from histograms of the weighted residuals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, inlined, kernel
from skevo.kernels.random import Stream, below, new_stream, restart, uniform
from skevo.neat.finishing.rules.bins import Bins
from skevo.networks.genome import record_type
from skevo.networks.population import Records

# These numbers were chosen on the development tables.
MOST_LEAVES = 24
_DEEPEST = 8
_LEAF_PENALTY = 5.0  # A leaf's value is shrunk as if so many more rows had a residual of 0.
_INPUT_SHARE = 0.5  # A split is chosen among about this share of the inputs.
# A split leaves at least this weight on each side, which tells a row from rounding error.
_LEAST_WEIGHT = 1e-6

_SUMS = record_type(residual=np.float64, weight=np.float64)
_TREE_NODE = record_type(
    parent=np.int64,  # The root comes first, and then pairs of children: below, above.
    depth=np.int64,
    start=np.int64,  # Its rows are `order[start:stop]`.
    stop=np.int64,
    histogram=np.int64,
    residual=np.float64,  # This is the sum of its rows' weighted residuals.
    weight=np.float64,
    value=np.float64,  # As a leaf, it predicts this.
    is_leaf=np.bool_,
    gain=np.float64,  # Its best split lowers the squared error by this.
    input=np.int64,
    last_below=np.int64,  # That split puts this bin and the lower ones below.
)


Node = Any  # It is one record of the type `_TREE_NODE`.


class TreeWorkspace(NamedTuple):
    """A tree grows in these arrays, and stays in `nodes` until the next one does."""

    nodes: Records
    histograms: Records  # Each leaf has a row, with the sums of each bin.
    order: NDArray[np.uint32]
    stream: Stream


def new_workspace(bins: Bins, n_leaves: int = MOST_LEAVES) -> TreeWorkspace:
    histograms = np.zeros((n_leaves, bins.first[-1]), _SUMS)
    order = np.zeros(bins.codes.shape[1], np.uint32)
    return TreeWorkspace(np.zeros(2 * n_leaves - 1, _TREE_NODE), histograms, order, new_stream())


@kernel
def grow_tree(
    bins: Bins, residuals: Doubles, weight: Doubles, fitted: Doubles, work: TreeWorkspace, key: int
) -> int:
    """Fit a tree and count its nodes. `fitted` gets its value on every row, even of no weight."""
    nodes, order, root = work.nodes, work.order, work.nodes[0]
    restart(work.stream, key, 0)
    for row in range(len(order)):
        order[row] = row
    root.parent = root.depth = root.start = root.histogram = 0
    root.stop, n_nodes = len(order), 1
    _fill_histogram(root, bins, residuals, weight, work)
    _find_split(root, bins, work)
    while n_nodes < len(nodes):
        best = 0
        for index in range(n_nodes):
            best = index if nodes[index].gain > nodes[best].gain else best
        if nodes[best].gain <= 0:
            break
        _split(best, n_nodes, bins, residuals, weight, work)
        n_nodes += 2
    for node in nodes[:n_nodes]:
        node.value = node.residual / (node.weight + _LEAF_PENALTY)
        if node.is_leaf:
            for row in order[node.start : node.stop]:
                fitted[row] = node.value
    return n_nodes


@helper
def _split(
    index: int, n_nodes: int, bins: Bins, residuals: Doubles, weight: Doubles, work: TreeWorkspace
) -> None:
    """Give a leaf its two children. The larger one's sums are what the smaller leaves over."""
    parent, lower, upper = work.nodes[index], work.nodes[n_nodes], work.nodes[n_nodes + 1]
    parent.is_leaf, parent.gain = False, 0.0
    lower.parent = upper.parent = index
    lower.depth = upper.depth = parent.depth + 1
    lower.start, upper.stop = parent.start, parent.stop
    lower.stop = upper.start = _partition(parent, bins, work.order)
    is_lower_smaller = lower.stop - lower.start < upper.stop - upper.start
    small, large = (lower, upper) if is_lower_smaller else (upper, lower)
    small.histogram, large.histogram = 1 + n_nodes // 2, parent.histogram
    _fill_histogram(small, bins, residuals, weight, work)
    large.residual, large.weight = parent.residual - small.residual, parent.weight - small.weight
    whole, part = work.histograms[large.histogram], work.histograms[small.histogram]
    for position in range(len(whole)):
        whole[position].residual -= part[position].residual
        whole[position].weight -= part[position].weight
    _find_split(lower, bins, work)
    _find_split(upper, bins, work)


@helper
def _partition(node: Node, bins: Bins, order: NDArray[np.uint32]) -> int:
    """Move the rows below a node's split to its front, without a branch, and find their end."""
    codes, last, end = bins.codes[node.input], node.last_below - bins.first[node.input], node.start
    for position in range(node.start, node.stop):
        row = order[position]
        order[position], order[end] = order[end], row
        end += np.int64(codes[row] <= last)
    return end


@helper
def _fill_histogram(
    node: Node, bins: Bins, residuals: Doubles, weight: Doubles, work: TreeWorkspace
) -> None:
    """Sum a node's rows, in all and by bin. The commonest bins get what the others leave over."""
    histogram = work.histograms[node.histogram]
    for sums in histogram:
        sums.residual = sums.weight = 0.0
    node.residual = node.weight = 0.0
    for row in work.order[node.start : node.stop]:
        share, residual = weight[row], weight[row] * residuals[row]
        if share > 0:
            node.residual, node.weight = node.residual + residual, node.weight + share
            for position in bins.listed[bins.row_starts[row] : bins.row_starts[row + 1]]:
                histogram[position].residual += residual
                histogram[position].weight += share
    for input_, commonest in enumerate(bins.commonest):
        residual, share = node.residual, node.weight
        for sums in histogram[bins.first[input_] : bins.first[input_ + 1]]:
            residual, share = residual - sums.residual, share - sums.weight
        histogram[commonest].residual, histogram[commonest].weight = residual, share


@helper
def _find_split(node: Node, bins: Bins, work: TreeWorkspace) -> None:
    """Make the node a leaf, and note its best split on some random inputs."""
    histogram, unsplit = work.histograms[node.histogram], _explained(node.residual, node.weight)
    node.is_leaf, node.gain = True, 0.0
    certain = below(work.stream, len(bins.inputs))
    for input_ in range(len(bins.inputs) if node.depth < _DEEPEST else 0):
        if uniform(work.stream) > _INPUT_SHARE and input_ != certain:
            continue
        residual = weight = 0.0
        for position in range(bins.first[input_], bins.first[input_ + 1] - 1):
            sums = histogram[position]
            residual, weight = residual + sums.residual, weight + sums.weight
            if min(sums.weight, node.weight - weight) > _LEAST_WEIGHT:
                above = _explained(node.residual - residual, node.weight - weight)
                gain = _explained(residual, weight) + above - unsplit
                if gain > node.gain:
                    node.gain, node.input, node.last_below = gain, input_, position


@inlined
def _explained(residual: float, weight: float) -> float:
    return residual * residual / (weight + _LEAF_PENALTY)
