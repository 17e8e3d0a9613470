"""PORTS and simple GP on any problem over trees, and NEAT on any over networks."""

from skevo.search.double_pole import DoublePole
from skevo.search.methods import PORTS, SGP
from skevo.search.neat import NEAT
from skevo.search.network import Network
from skevo.search.network_problem import NetworkProblem
from skevo.search.problem import Problem
from skevo.search.regression import SymbolicRegression
from skevo.search.result import Result
from skevo.search.royal_tree import RoyalTree
from skevo.search.runs import evolve, trials
from skevo.search.xor import XOR
from skevo.trees.text import Tree

__all__ = [
    "NEAT",
    "PORTS",
    "SGP",
    "XOR",
    "DoublePole",
    "Network",
    "NetworkProblem",
    "Problem",
    "Result",
    "RoyalTree",
    "SymbolicRegression",
    "Tree",
    "evolve",
    "trials",
]
