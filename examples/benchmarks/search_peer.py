"""Evaluations and seconds to solve a problem, for `NEAT()` and for neat-python, on one core.

Both call the same Python fitness with a population of 150, and stop at the first network that
reaches the target. neat-python has the settings of its own XOR example. A run that fails counts
with what it spent. Needs the `bench` extra.
"""

import argparse
import time
from contextlib import suppress

import neat
import pandas as pd
from neat_speed import neat_python_config
from search_tasks import Multiplexer, PlainXOR, Reach, SwingUp

from skevo.search import NEAT, evolve

TASKS = {kind.__name__: kind for kind in (PlainXOR, Multiplexer, Reach, SwingUp)}


class Solved(Exception):
    pass


def xor_example(problem, seed):
    genome = {"num_outputs": problem.n_outputs, "compatibility_weight_coefficient": 0.5}
    genome |= {"conn_add_prob": 0.5, "conn_delete_prob": 0.5, "enabled_mutate_rate": 0.01}
    genome |= {"node_add_prob": 0.2, "node_delete_prob": 0.2}
    for name, rate in ("weight", 0.8), ("bias", 0.7):
        values = {"init_type": "gaussian", "init_stdev": 1, "min_value": -30, "max_value": 30}
        values |= {"mutate_rate": rate, "mutate_power": 0.5, "replace_rate": 0.1}
        genome |= {f"{name}_{key}": value for key, value in values.items()}
    return neat_python_config(
        problem.n_inputs,
        NEAT={"pop_size": 150, "seed": seed},
        DefaultGenome=genome,
        DefaultStagnation={"max_stagnation": 20, "species_elitism": 2},
        DefaultReproduction={"elitism": 2, "min_species_size": 2},
    )


def with_neat_python(problem, generations, seed):
    scores = []

    def score(genomes, config):
        for _, genome in genomes:
            genome.fitness = problem.fitness(neat.nn.FeedForwardNetwork.create(genome, config))
            scores.append(genome.fitness)
            if genome.fitness >= problem.target:
                raise Solved

    with suppress(Solved):
        neat.Population(xor_example(problem, seed)).run(score, generations)
    return max(scores) >= problem.target, len(scores)


def with_skevo(method):
    def run(problem, generations, seed):
        result = evolve(problem, method, generations=generations, random_state=seed)
        return result.solved, result.n_evaluations

    return run


SOLVERS = {
    "neat-python": with_neat_python,
    "NEAT()": with_skevo(NEAT()),
    "logistic only": with_skevo(NEAT(activations=("logistic",))),
}


def compare(problem, n_runs, generations):
    rows = []
    for name, solver in SOLVERS.items():
        solver(problem, 2, 0)  # This loads the kernels.
        for seed in range(n_runs):
            started = time.process_time()
            rows.append((name, *solver(problem, generations, seed), time.process_time() - started))
    runs = pd.DataFrame(rows, columns=["solver", "solved", "evaluations", "seconds"])
    table = runs.groupby("solver", sort=False).agg(
        {"solved": "sum", "evaluations": "median", "seconds": "median"}
    )
    ratios = (table / table.iloc[0])[["evaluations", "seconds"]]
    return table.join(ratios.add_suffix(" ratio"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--generations", type=int, default=500)
    options = parser.parse_args()
    for task in options.tasks:
        table = compare(TASKS[task](), options.runs, options.generations)
        print(
            f"{task}: medians of {options.runs} runs",
            table.round(3).to_string(),
            sep="\n",
            flush=True,
        )
