"""The readable form of a tree, and its text: `B(A(x), x)`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skevo.trees.flat import Grammar, Indices, Nodes, detached_rows

# Readable trees are walked by recursion, in users' fitness functions too.
DEEPEST = 100
NAME = re.compile(r"[^\s(),]+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
LARGEST_CONSTANT = float(np.finfo(np.float32).max)


class Tree(NamedTuple):
    """A symbol with its children. `str(tree)` is its text, such as ``B(A(x), x)``.

    Attributes
    ----------
    symbol : str
        That of a random constant is its number, such as "0.25".
    children : tuple of Tree
    """

    symbol: str
    children: tuple["Tree", ...] = ()

    @property
    def value(self) -> float | None:
        """The number that the symbol spells, if it is one."""
        return float(self.symbol) if _NUMBER.fullmatch(self.symbol) else None

    @property
    def size(self) -> int:
        """The number of nodes."""
        return sum(1 for _ in self.walk())

    @property
    def depth(self) -> int:
        """The number of levels; a leaf has 1."""
        return 1 + max((child.depth for child in self.children), default=0)

    def walk(self) -> Iterator["Tree"]:
        """Every subtree, in prefix order."""
        yield self
        for child in self.children:
            yield from child.walk()

    def __repr__(self) -> str:
        arguments = ", ".join(map(repr, self.children))
        return f"{self.symbol}({arguments})" if arguments else self.symbol


def decode(tree: Nodes, names: Sequence[str], arity: Sequence[int], constant: int = -1) -> Tree:
    """Make a flat tree readable. A fitness in Python spends much of its time here."""
    done: list[Tree] = []
    position, new = int(tree["size"][0]), tuple.__new__  # Tree() would add a call in Python.
    for symbol in tree["symbol"][position - 1 :: -1].tolist():
        position -= 1
        if count := arity[symbol]:
            done[-count:] = [new(Tree, (names[symbol], tuple(done[: -count - 1 : -1])))]
        else:
            name = str(tree["value"][position]) if symbol == constant else names[symbol]
            done.append(new(Tree, (name, ())))
    return done[0]


class FlatTrees(Sequence[Tree]):
    """Some rows of an array of trees, each made readable when it is asked for."""

    def __init__(self, trees: Nodes, rows: Indices, names: Sequence[str], grammar: Grammar) -> None:
        self._source, self._names, self._grammar = (trees, rows), names, grammar
        self._arity = grammar.arity.tolist()

    def __len__(self) -> int:
        return len(self._source[1])

    def __getitem__(self, index: Any) -> Any:
        """A slice is a copy, as that of a list is."""
        trees, rows = self._source
        if not isinstance(index, slice):
            return decode(trees[rows[index]], self._names, self._arity, self._grammar.constant)
        part = FlatTrees(trees, rows[index], self._names, self._grammar)
        part.detach()
        return part

    def detach(self) -> None:
        """Copy the trees out of the array, which may then change."""
        trees, rows = self._source
        self._source = detached_rows(trees, rows), np.arange(len(rows))


def parse(text: str, arity: Mapping[str, int], has_constants: bool = False) -> Tree:
    """Read a tree's text, saying what is wrong with it and where."""
    tokens = [(match[0], match.start()) for match in re.finditer(rf"{NAME.pattern}|\S", text)]
    tokens = [("", len(text)), *reversed(tokens)]

    def take(allowed: Mapping[str, int] | list[str], wanted: str) -> str:
        token, at = tokens.pop()
        if token not in allowed:
            found = repr(token[:40]) if token else "the end"
            raise ValueError(f"Malformed tree at character {at}: expected {wanted}, not {found}.")
        return token

    def subtree(depth: int) -> Tree:
        if depth > DEEPEST:
            raise ValueError(f"The tree is deeper than {DEEPEST} levels.")
        if has_constants and tokens[-1][0] not in arity and _is_constant(tokens[-1][0]):
            return Tree(tokens.pop()[0])
        symbol = take(arity, any_symbol)
        reason = f"as {symbol} takes {arity[symbol]}"
        children: list[Tree] = []
        for _ in range(arity[symbol]):
            mark = "," if children else "("
            take([mark], f"'{mark}' and a child, {reason}")
            children.append(subtree(depth + 1))
        if children:
            take([")"], f"')', {reason}")
        return Tree(symbol, tuple(children))

    any_symbol = f"one of {', '.join(arity)}" + " or a number" * has_constants
    tree = subtree(1)
    take([""], "the end")
    return tree


def _is_constant(token: str) -> bool:
    return bool(_NUMBER.fullmatch(token)) and abs(float(token)) <= LARGEST_CONSTANT
