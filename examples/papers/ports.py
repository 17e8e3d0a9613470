"""Rerun the PORTS paper of Tanji and Iba, draw its figures, and go beyond it."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from skevo.plotting import plot_fragment_sizes, plot_success
from skevo.search import PORTS, SGP, RoyalTree, SymbolicRegression, evolve, trials

x = np.linspace(-1, 1, 20)
REGRESSION = {"population_size": 500, "tournament_size": 4}

# Each problem with the paper's settings, its p_t, and its values of p_alpha, the better first.
EXPERIMENTS = {
    "Royal Tree L=4": (RoyalTree(4), {"population_size": 500, "tournament_size": 6}, 0.4, (0, 0.1)),
    "Royal Tree L=5": (
        RoyalTree(5),
        {"population_size": 1000, "tournament_size": 6},
        0.1,
        (0, 0.1),
    ),
    "sextic": (SymbolicRegression(x, sum(x**k for k in range(1, 7))), REGRESSION, 0.5, (1, 0.9)),
}
HELP = {"population_size": 250, "generations": 400, "cache": True, "restart_after": 20}
OTHER_TARGETS = {
    "x^5 - 2x^3 + x": x**5 - 2 * x**3 + x,
    "sin x + sin(x + x^2)": np.sin(x) + np.sin(x + x**2),
    "sin(x^2) cos x - 1": np.sin(x**2) * np.cos(x) - 1,
}


def report(name, problem, method, **settings):
    """Print a line of the table. An unsolved run counts as infinitely long."""
    runs = trials(problem, method, **settings)
    lengths = runs.n_evaluations.where(runs.solved, np.inf)
    counts = f"{runs.solved.sum():>8}{(lengths <= 25_000).sum():>15}"
    print(f"  {name:34}{counts}{lengths.median():>10,.0f}", flush=True)
    return runs


def run_experiment(title, **repeats):
    problem, settings, transition, alphas = EXPERIMENTS[title]
    methods = {f"PORTS, p_alpha {alpha}": PORTS(transition, alpha) for alpha in alphas}
    methods["SGP"] = SGP()
    print(title)
    runs = {
        name: report(name, problem, method, **settings, **repeats)
        for name, method in methods.items()
    }
    report("PORTS, p_alpha auto", problem, PORTS(transition, "auto"), **settings, **repeats)
    pair = {"PORTS": PORTS(transition, alphas[0]), "SGP": SGP()}
    for name, method in pair.items():
        report(f"{name}, with cache and restarts", problem, method, **settings | HELP, **repeats)

    figure, (success, *others) = plt.subplots(1, 3, figsize=(15, 4), layout="constrained")
    plot_success(runs, success).set_title(f"{title}: cumulative success")
    for ax, (name, method) in zip(others, pair.items(), strict=True):
        result = evolve(problem, method, random_state=repeats["random_state"], **settings)
        plot_fragment_sizes(result, ax).set_title(f"fragments that {name} preserves")
    return figure


def main(figures, seed, n_jobs, quick):
    repeats = {"n_runs": 2 if quick else 20, "random_state": seed, "n_jobs": n_jobs}
    print(f"Of {repeats['n_runs']} runs".ljust(36) + "  solved  within 25,000    median")
    figures.mkdir(parents=True, exist_ok=True)
    for title, name in zip(EXPERIMENTS, ("royal_tree_4", "royal_tree_5", "sextic"), strict=True):
        run_experiment(title, **repeats).savefig(figures / f"ports_{name}.png")
    for title, y in OTHER_TARGETS.items():
        print(f"{title}, solved at a mean error of 0.01")
        problem = SymbolicRegression(x, y, tolerance=0.01 * len(x))
        report("PORTS, p_alpha 0.9", problem, PORTS(0.5, 0.9), **REGRESSION, **repeats)
        report("SGP", problem, SGP(), **REGRESSION, **repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--figures", type=Path, default=Path("figures"), help="where to save them")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--n-jobs", type=int, default=None)
    parser.add_argument("--quick", action="store_true", help="two runs of each, not twenty")
    main(**vars(parser.parse_args()))
