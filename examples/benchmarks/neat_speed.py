"""Networks scored a second by published NEAT and by neat-python, in whole fits on one core.

Both use a population of 200, the paper's mutation rates and logistic nodes. Networks grow as they
evolve, so the ratio is given for an equal number of generations, and also for skevo's full 500
against neat-python's first, smallest ones. Needs the `bench` extra.
"""

import argparse
import configparser
import tempfile
from pathlib import Path

import neat
import pandas as pd
from protocol import print_table, seconds, significant, warm_up
from sklearn.preprocessing import minmax_scale

from skevo import NEATRegressor
from skevo.datasets import load_abalone, load_housing


def attribute(name, mean, stdev, mutate_rate):
    """The settings of one of neat-python's numeric gene attributes."""
    values = {
        "init_mean": mean,
        "init_stdev": stdev,
        "init_type": "uniform",
        "mutate_rate": mutate_rate,
        "mutate_power": 0.3,
        "replace_rate": mutate_rate / 9,
        "min_value": -8,
        "max_value": 8,
    }
    return {f"{name}_{key}": value for key, value in values.items()}


def choice(name, only):
    return {f"{name}_default": only, f"{name}_options": only, f"{name}_mutate_rate": 0}


def neat_python_config(n_inputs, **changes):
    """The niching paper's settings, but for the `changes` to each named section."""
    sections = {
        "NEAT": {
            "pop_size": 200,
            "fitness_criterion": "max",
            "fitness_threshold": 1,
            "no_fitness_termination": True,
            "reset_on_extinction": True,
            "seed": 0,
        },
        "DefaultGenome": {
            "num_inputs": n_inputs,
            "num_outputs": 1,
            "num_hidden": 0,
            "feed_forward": True,
            "initial_connection": "full_direct",
            "compatibility_disjoint_coefficient": 1,
            "compatibility_weight_coefficient": 2,
            "node_add_prob": 0.03,
            "conn_add_prob": 0.08,
            "node_delete_prob": 0,
            "conn_delete_prob": 0,
            "single_structural_mutation": False,
            "structural_mutation_surer": "default",
            "enabled_default": True,
            "enabled_mutate_rate": 0,
            "enabled_rate_to_true_add": 0,
            "enabled_rate_to_false_add": 0,
            **choice("activation", "sigmoid"),
            **choice("aggregation", "sum"),
            **attribute("weight", 0, 0.5, 0.144),
            **attribute("bias", 0, 0.5, 0.144),
            **attribute("response", 1, 0, 0),
            **attribute("time_constant", 1, 0, 0),
        },
        "DefaultSpeciesSet": {"compatibility_threshold": 3},
        "DefaultStagnation": {
            "species_fitness_func": "max",
            "max_stagnation": 15,
            "species_elitism": 1,
        },
        "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.2, "min_species_size": 1},
    }
    parser = configparser.ConfigParser()
    parser.read_dict(sections)
    parser.read_dict(changes)
    parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "neat.ini"
        with path.open("w") as file:
            parser.write(file)
        return neat.Config(*parts, neat.DefaultStagnation, str(path))


def neat_python_rate(X, y, generations):
    rows = minmax_scale(pd.get_dummies(X).astype(float)).tolist()
    targets, n_scored = minmax_scale(y).tolist(), 0

    def score(genomes, config):
        nonlocal n_scored
        for _, genome in genomes:
            activate = neat.nn.FeedForwardNetwork.create(genome, config).activate
            squares = sum((activate(r)[0] - t) ** 2 for r, t in zip(rows, targets, strict=True))
            genome.fitness = 1 / (1 + squares / len(rows))
        n_scored += len(genomes)

    population = neat.Population(neat_python_config(len(rows[0])))
    spent = seconds(population.run, score, generations)
    return n_scored / spent


def skevo_rate(X, y, generations):
    models = [NEATRegressor.published(generations=generations, random_state=s) for s in range(3)]
    spent = sum(seconds(warm_up(model).fit, X, y) for model in models)
    return sum(model.n_evaluations_ for model in models) / spent


def main(generations=20):
    table = {}
    for name, load in {"Housing": load_housing, "Abalone": load_abalone}.items():
        X, y = load(return_X_y=True)
        peer = neat_python_rate(X, y, generations)
        equal, full = skevo_rate(X, y, generations), skevo_rate(X, y, 500)
        table[name] = {
            f"neat-python, {generations} generations": peer,
            f"skevo, {generations} generations": equal,
            "ratio": equal / peer,
            "skevo, 500 generations": full,
            "ratio at 500": full / peer,
        }
    print_table(pd.DataFrame(table), "networks scored a second", significant)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=20)
    main(parser.parse_args().generations)
