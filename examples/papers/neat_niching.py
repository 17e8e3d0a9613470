"""Rerun Kusumoto and Thawonmas's comparison of niching rules for NEAT, with its figures.

An error is the sum of squared errors over a test fold, with the target scaled to [0, 1] by its
whole range. docs/neat-paper.md explains this reading and holds the results.
"""

import argparse
import time
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import RepeatedKFold

from skevo import NEATRegressor, datasets
from skevo.plotting import plot_history, plot_species

RULES = ["standard", "rank", "topology", "hybrid"]
PAIRS = [("standard", "rank"), ("standard", "topology"), ("rank", "topology")]

# The paper's figures. Table 4 is by rule, and table 5 by pair, in the orders above.
TABLE_4 = {
    "Abalone": (3.69, 3.45, 2.82),
    "Housing": (1.36, 1.11, 0.78),
    "Auto-MPG": (0.32, 0.21, 0.094),
    "Bolts": (0.18, 0.14, 0.078),
    "CPU": (0.055, 0.027, 0.012),
}
TABLE_5 = {
    "Abalone": (0.02, 0, 0),
    "Housing": (0.002, 0, 0),
    "Auto-MPG": (0.006, 0.002, 0),
    "Bolts": (0.13, 0.0008, 0.03),
    "CPU": (0.003, 0, 0),
}
TABLE_3 = {  # Auto-MPG, Housing
    "fitness growth size age": (0.44, 1.92),
    "fitness growth size": (0.39, 1.49),
    "fitness growth age": (0.26, 1.29),
    "fitness size age": (0.38, 1.51),
    "growth size age": (0.35, 1.44),
    "fitness growth": (0.27, 1.20),
    "fitness size": (0.33, 1.58),
    "fitness age": (0.45, 1.29),
    "growth size": (0.40, 1.54),
    "growth age": (0.33, 1.38),
    "size age": (0.35, 1.57),
    "fitness": (0.28, 1.68),
    "growth": (0.21, 1.11),
    "size": (0.40, 1.52),
    "age": (0.43, 1.49),
}


class Experiment(NamedTuple):
    model: NEATRegressor
    n_folds: int
    n_repeats: int
    n_jobs: int

    def run(self, X, y, **changes):
        """A row for each fold: its error, and what the fit's species were like."""
        return self.validate(clone(self.model).set_params(**changes), X, y)

    def validate(self, model, X, y):
        folds = RepeatedKFold(n_splits=self.n_folds, n_repeats=self.n_repeats, random_state=0)
        fits = (delayed(fit_fold)(model, X, y, *f, seed) for seed, f in enumerate(folds.split(X)))
        return pd.DataFrame(Parallel(self.n_jobs)(fits))


def fit_fold(model, X, y, train, test, seed):
    model, species = clone(model), {}
    if isinstance(model, NEATRegressor):
        model.set_params(random_state=seed)
    model.fit(X.iloc[train], y.iloc[train])
    if isinstance(model, NEATRegressor):
        species = model.history_[["n_species", "largest_species"]].mean().to_dict()
    errors = (model.predict(X.iloc[test]) - y.iloc[test]) / (y.max() - y.min())
    return {"error": np.sum(errors**2), **species}


def load_sets(folder):
    sets = {
        "Abalone": datasets.load_abalone(return_X_y=True),
        "Housing": datasets.load_housing(return_X_y=True),
        "Auto-MPG": datasets.load_auto_mpg(return_X_y=True),
        "CPU": datasets.load_cpu(return_X_y=True),
    }
    if folder is not None and (folder / "bolts.csv").exists():
        sets["Bolts"] = datasets.fetch_bolts(data_home=folder, return_X_y=True)
    else:
        print("Bolts is left out: give --data a folder that has bolts.csv.")
    return sets


def p_values(differences, n_folds):
    """Of a paired t-test, and of one that allows for the folds' overlap (Nadeau and Bengio)."""
    n = len(differences)
    variances = differences.var(ddof=1) * np.array([1 / n, 1 / n + 1 / (n_folds - 1)])
    return 2 * stats.t.sf(abs(differences.mean()) / np.sqrt(variances), n - 1)


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).T.to_string(float_format='{:.3g}'.format)}", flush=True)


def tables_4_and_5(experiment, sets):
    errors, tests, species = {}, {}, {}
    for name, (X, y) in sets.items():
        runs = {rule: experiment.run(X, y, niching=rule) for rule in RULES}
        linear = experiment.validate(LinearRegression(), pd.get_dummies(X), y)
        errors[name] = {
            **{rule: folds["error"].mean() for rule, folds in runs.items()},
            "linear": linear["error"].mean(),
            **{f"paper's {r}": error for r, error in zip(RULES, TABLE_4[name], strict=False)},
        }
        for (one, other), printed in zip(PAIRS, TABLE_5[name], strict=True):
            paired, corrected = p_values(runs[one].error - runs[other].error, experiment.n_folds)
            tests[name, f"{one}/{other}"] = {
                "paired": paired,
                "corrected": corrected,
                "paper": printed,
            }
        if name == "Housing":
            species = {rule: folds.drop(columns="error").mean() for rule, folds in runs.items()}
    show("Table 4: mean error of a fold", errors)
    show("Table 5: p-values", tests)
    show("Species on Housing, mean over generations and folds", species)


def table_3(experiment, sets):
    rows = {}
    for count in 4, 3, 2, 1:
        for criteria in combinations(["fitness", "growth", "size", "age"], count):
            label = " ".join(criteria)
            rows[label] = {}
            for name, printed in zip(["Auto-MPG", "Housing"], TABLE_3[label], strict=True):
                folds = experiment.run(*sets[name], niching="rank", rank_criteria=criteria)
                rows[label] |= {name: folds["error"].mean(), f"paper's {name}": printed}
    show("Table 3: mean error of a fold, by rank criteria", rows)


def figures(model, X, y, folder):
    """Figure 1 is a run of standard NEAT, as figure 3 is, so it takes another seed."""
    folder.mkdir(parents=True, exist_ok=True)
    fitness = plt.subplots(layout="constrained")[1]
    fitness.set_title("Figure 2: progress on Housing")
    pictures = {"2-fitness": fitness}
    for number, rule in {1: "standard", 3: "standard", 4: "rank", 5: "topology"}.items():
        fitted = clone(model).set_params(niching=rule, random_state=int(number == 1)).fit(X, y)
        ax = pictures[f"{number}-species-{rule}"] = plot_species(fitted)
        ax.set_title(f"Figure {number}: species on Housing, {rule} niching")
        if number > 1:
            plot_history(fitted, fitness, label=rule)
    for name, ax in pictures.items():
        ax.figure.savefig(folder / f"neat-{name}.png", dpi=120)
        plt.close(ax.figure)
    print(f"\nThe figures are in {folder}.")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="tiny runs, to try the script")
    parser.add_argument("--data", type=Path, help="a folder that has bolts.csv")
    parser.add_argument("--figures", type=Path, default=Path("figures"), help="where they go")
    parser.add_argument("--tables", type=int, nargs="*", choices=[3, 4, 5], default=[3, 4, 5])
    parser.add_argument("--n-jobs", type=int, default=-1, help="processes; --quick uses one")
    options = parser.parse_args(arguments)
    experiment = Experiment(NEATRegressor.published(), 10, 3, options.n_jobs)
    if options.quick:
        experiment = Experiment(
            NEATRegressor.published(population_size=30, generations=10), 3, 1, 1
        )
    sets = load_sets(options.data)
    if {4, 5} & {*options.tables}:
        started = time.perf_counter()
        tables_4_and_5(experiment, sets)
        print(f"\nTables 4 and 5 took {time.perf_counter() - started:.0f} s.")
    if 3 in options.tables:
        table_3(experiment, sets)
    figures(experiment.model, *sets["Housing"], options.figures)


if __name__ == "__main__":
    main()
