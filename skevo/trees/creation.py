"""Random trees, by Koza's full and grow methods."""

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import Stream, below, normal, restart, uniform
from skevo.trees.flat import Grammar, Indices, Nodes, measure


@helper
def put_symbol(tree: Nodes, position: int, symbol: int, grammar: Grammar, stream: Stream) -> None:
    tree[position]["symbol"] = symbol
    tree[position]["value"] = _constant(grammar, stream) if symbol == grammar.constant else 0.0


@helper
def _constant(grammar: Grammar, stream: Stream) -> float:
    low, high = grammar.lowest_constant, grammar.highest_constant
    return low + (high - low) * uniform(stream) if low < high else normal(stream)


@helper
def random_terminal(grammar: Grammar, stream: Stream) -> int:
    return grammar.terminals[below(stream, len(grammar.terminals))]


@helper
def grow(
    tree: Nodes, depths: tuple[int, int], grammar: Grammar, stream: Stream, open_slots: Indices
) -> None:
    """Write a random tree whose leaves lie between two depths, as far as its size allows."""
    shallowest, deepest = depths
    n_functions = len(grammar.functions)
    open_slots[0] = 1
    n_open, size = 1, 0
    while n_open:
        n_open -= 1
        depth = open_slots[n_open]
        choice = below(stream, n_functions + (len(grammar.terminals) if depth >= shallowest else 0))
        symbol = random_terminal(grammar, stream)
        if depth < deepest and choice < n_functions:
            function = grammar.functions[choice]
            if size + 1 + n_open + grammar.arity[function] <= grammar.max_size:
                symbol = function
        put_symbol(tree, size, symbol, grammar, stream)
        size += 1
        for _ in range(grammar.arity[symbol]):
            open_slots[n_open] = depth + 1
            n_open += 1
    measure(tree, 0, size, grammar.arity)


@kernel
def ramped_half_and_half(
    trees: Nodes, rows: Indices, grammar: Grammar, key: int, stream: Stream, stack: Indices
) -> None:
    """Alternate full and grown trees, over the depths from 2 to the initial depth."""
    deepest = min(grammar.initial_depth, grammar.max_depth)
    for index in range(len(rows)):
        restart(stream, key, index)
        depth = min(2 + index // 2 % max(deepest - 1, 1), deepest)
        grow(trees[rows[index]], (2 if index % 2 else depth, depth), grammar, stream, stack)
