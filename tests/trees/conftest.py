import numpy as np
import pytest

from skevo.kernels.random import new_stream
from skevo.trees.creation import ramped_half_and_half
from skevo.trees.flat import NODE, from_symbols
from skevo.trees.offspring import Offspring
from skevo.trees.text import decode, parse


class Forest:
    """Trees over single-letter symbols, with room for children."""

    def __init__(self, grammar, n_rows, names="xABCDEFG"):
        self.grammar, self.names = grammar, names
        self.trees = np.zeros((n_rows, grammar.max_size), NODE)

    def plant(self, row, text):
        arity = dict(zip(self.names, self.grammar.arity.tolist(), strict=False))
        symbols = [self.names.index(node.symbol) for node in parse(text, arity).walk()]
        self.trees[row, : len(symbols)] = from_symbols(symbols, 0, self.grammar.arity)

    def sow(self, rows, key=0):
        stack = np.empty(self.grammar.max_size, np.int64)
        ramped_half_and_half(self.trees, np.array(rows), self.grammar, key, new_stream(), stack)

    def offspring(self, parents, children, key=0, donors=()):
        counts = np.zeros(self.grammar.max_size + 1, np.int64)
        n_fragments = np.zeros(len(self.trees), np.int64)
        rows = [np.array(each, np.int64) for each in (parents, donors, children)]
        return Offspring(self.trees, *rows, n_fragments, counts, key)

    def read(self, row):
        """Also checks the stored sizes against the symbols."""
        tree = decode(self.trees[row], self.names, self.grammar.arity.tolist())
        assert [part.size for part in tree.walk()] == self.trees["size"][row, : tree.size].tolist()
        return tree


@pytest.fixture(scope="session")
def forest():
    return Forest
