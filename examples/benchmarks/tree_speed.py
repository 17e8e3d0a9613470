"""Trees scored a second in whole runs, on one core, beside pyoperon, gplearn and DEAP.

Regression: population 1,000, at most 50 nodes, no constant fitting, every tree on every row.
skevo counts the twins within a generation once. Needs the `bench` extra.
"""

import operator
import random
from functools import partial

import numpy as np
import pandas as pd
from deap import algorithms, base, creator, gp, tools
from gplearn.genetic import SymbolicRegressor
from protocol import operon, seconds, warm_up
from sklearn.datasets import make_friedman1

from skevo import PORTSRegressor, SGPRegressor
from skevo.kernels.random import new_stream
from skevo.kernels.threads import Threads
from skevo.losses import LOSSES
from skevo.search import SGP, RoyalTree, evolve
from skevo.trees.creation import ramped_half_and_half
from skevo.trees.encoding import to_formula
from skevo.trees.flat import NODE, Grammar, distinct
from skevo.trees.scoring import FusedScorer
from skevo.trees.symbols import ADD, FIRST_INPUT, MUL, arities

ARITHMETIC = ("add", "sub", "mul", "div")
FUNCTION_SETS = {"arithmetic": ARITHMETIC, "+ sin, cos, exp": (*ARITHMETIC, "sin", "cos", "exp")}
GENERATIONS = {500: 100, 10_000: 30, 100_000: 15}


def skevo_rate(regressor, X, y, functions, generations):
    """Evaluations a second, and the mean size of the last generation's trees."""
    settings = {"population_size": 1000, "max_size": 50, "tournament_size": 5}
    model = regressor.published(
        function_set=functions, generations=generations, loss="squared_error", random_state=0
    )
    spent = seconds(warm_up(model.set_params(**settings)).fit, X, y)
    return model.n_evaluations_ / spent, model.history_.mean_size.iloc[-1]


def operon_rate(X, y, functions, generations):
    symbols = ",".join([*functions, "variable"])
    settings = {
        "population_size": 1000,
        "max_length": 50,
        "max_depth": 15,
        "max_evaluations": 10**9,
    }
    model = operon(
        allowed_symbols=symbols, generations=generations, optimizer_iterations=0, **settings
    )
    spent = seconds(model.fit, X, y)
    size = np.mean([individual.Genotype.Length for individual in model.individuals_[:1000]])
    return model.stats_["evaluation_count"] / spent, size


def gplearn_rate(X, y, functions):
    """It has no exp and no size limit, and is too slow for more than a few generations."""
    usable = [name for name in functions if name != "exp"]
    model = SymbolicRegressor(generations=3, function_set=usable, random_state=0)
    return 3000 / seconds(model.fit, X, y)


def regression():
    rows = {}
    for n_rows, generations in GENERATIONS.items():
        X, y = make_friedman1(n_rows, noise=1, random_state=0)
        for name, functions in FUNCTION_SETS.items():
            peer, size = operon_rate(X, y, functions, generations)
            row = {"gplearn": gplearn_rate(X, y, functions), "Operon": peer, "its size": size}
            for label, regressor in {"PORTS": PORTSRegressor, "SGP": SGPRegressor}.items():
                rate, size = skevo_rate(regressor, X, y, functions, generations)
                row |= {label: rate, f"{label} size": size, f"{label}/Operon": rate / peer}
            rows[n_rows, name] = row
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:,.1f}".format))


def royal_score(individual):
    done = []
    for node in reversed(individual):
        children = [done.pop() for _ in range(node.arity)]
        weights = [
            1 + perfect if arity == node.arity - 1 else 1 / 3 for arity, perfect, _ in children
        ]
        is_perfect = all(weight == 2 for weight in weights)
        total = sum(weight * child[2] for weight, child in zip(weights, children, strict=True))
        done.append((node.arity, is_perfect, total * (1 + is_perfect) if children else 1))
    return (done[0][2],)


def deap_rate(generations):
    symbols = gp.PrimitiveSet("royal", 1)
    for arity, letter in enumerate("ABCDE", 1):
        symbols.addPrimitive(max, arity, name=letter)
    creator.create("Fitness", base.Fitness, weights=(1.0,))
    creator.create("Individual", gp.PrimitiveTree, fitness=creator.Fitness)
    limited, toolbox = gp.staticLimit(operator.attrgetter("height"), 5), base.Toolbox()
    grow = partial(gp.genGrow, min_=0, max_=3)
    toolbox.register("evaluate", royal_score)
    toolbox.register("select", tools.selTournament, tournsize=6)
    toolbox.register("mate", limited(gp.cxOnePoint))
    toolbox.register("mutate", limited(partial(gp.mutUniform, expr=grow, pset=symbols)))
    random.seed(0)

    def run():
        trees = [creator.Individual(gp.genHalfAndHalf(symbols, 1, 5)) for _ in range(1000)]
        algorithms.eaSimple(trees, toolbox, 0.9, 0.1, generations - 1, verbose=False)

    return 1000 * generations / seconds(run)


def royal_tree(generations=25):
    run = partial(evolve, RoyalTree(5), SGP(), population_size=1000, tournament_size=6)
    run(generations=2)
    spent = seconds(lambda: [run(generations=generations, random_state=seed) for seed in range(10)])
    rate, peer = 10_000 * generations / spent, deap_rate(generations)
    print(f"Royal Tree L=5, SGP: skevo {rate:,.0f}, DEAP {peer:,.0f}, ratio {rate / peer:.0f}")


def evaluator(n_trees=200, n_rows=50_000):
    """Sums and products a second in the evaluator alone, each distinct subtree counted once."""
    arity, rows = arities(20), np.arange(n_trees)
    limits = {"max_size": 64, "max_depth": 6, "initial_depth": 6}
    grammar = Grammar.of(arity, [ADD, MUL, *range(FIRST_INPUT, len(arity))], -1, **limits)
    trees = np.zeros((n_trees, 64), NODE)
    ramped_half_and_half(trees, rows, grammar, 0, new_stream(), np.empty(64, np.int64))
    inner = {part for tree in trees for part in to_formula(tree).walk() if part.operands}
    columns = np.random.default_rng(0).uniform(0.5, 1, (22, n_rows)).astype(np.float32)
    with Threads() as threads:
        scorer = FusedScorer(columns, LOSSES["squared_error"].of_predictions(1.0))
        spent = min(seconds(scorer, trees, rows, threads) for _ in range(5))
    # Each distinct tree's error is taken, scaled, squared, weighted and summed.
    n_operations = (len(inner) + 5 * len(distinct(trees, rows))) * n_rows
    print(f"The evaluator alone: {n_operations / spent / 1e9:.1f} billion operations a second")


def main():
    print("Trees scored a second")
    regression()
    royal_tree()
    evaluator()


if __name__ == "__main__":
    main()
