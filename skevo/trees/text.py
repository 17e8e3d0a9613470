"""The readable form of a tree, and its text: `B(A(x), x)`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from skevo.trees.flat import Nodes

# Readable trees are walked by recursion, in users' fitness functions too.
DEEPEST = 100
NAME = re.compile(r"[^\s(),]+")


class Tree(NamedTuple):
    """A symbol with its children. `str(tree)` is its text, such as ``B(A(x), x)``.

    Attributes
    ----------
    symbol : str
    children : tuple of Tree
    """

    symbol: str
    children: tuple["Tree", ...] = ()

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


def decode(tree: Nodes, names: Sequence[str], arity: Sequence[int]) -> Tree:
    done: list[Tree] = []
    for symbol in tree["symbol"][: tree["size"][0]][::-1].tolist():
        done.append(Tree(names[symbol], tuple([done.pop() for _ in range(arity[symbol])])))
    return done[0]


def parse(text: str, arity: Mapping[str, int]) -> Tree:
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

    any_symbol = f"one of {', '.join(arity)}"
    tree = subtree(1)
    take([""], "the end")
    return tree
