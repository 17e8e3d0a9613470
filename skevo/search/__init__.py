"""PORTS and simple GP on any tree problem, as researchers run them."""

from skevo.search.methods import PORTS, SGP
from skevo.search.problem import Problem
from skevo.search.regression import SymbolicRegression
from skevo.search.royal_tree import RoyalTree
from skevo.search.runs import Result, evolve, trials
from skevo.trees.text import Tree

__all__ = [
    "PORTS",
    "SGP",
    "Problem",
    "Result",
    "RoyalTree",
    "SymbolicRegression",
    "Tree",
    "evolve",
    "trials",
]
