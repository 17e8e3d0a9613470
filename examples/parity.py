"""Define a new problem in plain Python, even parity of three bits, and run both methods on it."""

from typing import ClassVar

from skevo.search import PORTS, SGP, Problem, trials

# A column of the truth table is a byte, with a bit for each of the eight cases.
INPUTS = {"a": 0b11110000, "b": 0b11001100, "c": 0b10101010}
EVEN = 0b01101001
GATES = {
    "and": lambda p, q: p & q,
    "or": lambda p, q: p | q,
    "nand": lambda p, q: ~(p & q),
    "nor": lambda p, q: ~(p | q),
}


def output(tree):
    return GATES[tree.symbol](*map(output, tree.children)) if tree.children else INPUTS[tree.symbol]


class Parity(Problem):
    symbols: ClassVar = dict.fromkeys(GATES, 2) | dict.fromkeys(INPUTS, 0)
    max_depth, initial_depth, target = 7, 5, 8

    def fitness(self, tree):
        return 8 - ((output(tree) ^ EVEN) & 0xFF).bit_count()


for method in (PORTS(transition_probability=0.1), SGP()):
    runs = trials(Parity(), method, n_runs=3, generations=30, cache=True, random_state=0)
    print(method, runs[["solved", "n_evaluations", "fitness"]], sep="\n")
