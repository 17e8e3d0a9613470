"""What the benchmarks share: the clock, the workers, the options and the printing."""

import argparse
import time
from functools import cache

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier
from threadpoolctl import threadpool_limits

import skevo

SKEVO = ["PORTS", "SGP", "NEAT"]


def seconds(call, *arguments, clock=time.process_time):
    """The CPU time of one call, with the peers' libraries held to one thread."""
    with threadpool_limits(1):
        started = clock()
        call(*arguments)
        return clock() - started


def in_parallel(function, tasks, jobs):
    """Call `function` with each tuple of `tasks`. Each worker process has its own clock."""
    return Parallel(jobs, batch_size=1)(delayed(function)(*task) for task in tasks)


def options(description, models=(), default=None):
    """A parser with the options that most scripts take."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if models:
        parser.add_argument("--models", nargs="+", choices=models, default=default or list(models))
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one a core")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def significant(value, digits=2):
    """A time, a size or a ratio, without an exponent. NaN is left blank."""
    if np.isnan(value):
        return ""
    decimals = digits - 1 - int(np.floor(np.log10(abs(value) or 1)))
    return f"{value:,.{max(decimals, 0)}f}"


def print_table(table, corner="", number="{:.3f}".format):
    """Print a data frame as Markdown. `number` writes its floats, and a gap stays blank."""

    def line(cells):
        return "| " + " | ".join(map(text, cells)) + " |"

    def text(cell):
        return "" if pd.isna(cell) else number(cell) if isinstance(cell, float) else str(cell)

    rule = "|---" * (1 + table.shape[1]) + "|"
    rows = map(line, table.itertuples())
    print(line([corner, *table.columns]), rule, *rows, "", sep="\n", flush=True)


def operon(**settings):
    from pyoperon.sklearn import SymbolicRegressor

    return SymbolicRegressor(**{"n_threads": 1, "random_state": 0} | settings)


def tuned_operon(**changes):
    settings = {
        "allowed_symbols": "add,sub,mul,aq,exp,tanh,constant,variable",
        "objectives": ["r2", "length"],
        "optimizer_iterations": 5,
        "tournament_size": 3,
        "max_evaluations": 500_000,
        "model_selection_criterion": "bayesian_information_criterion",
    }
    return operon(**settings | changes)


def warm_up(model):
    """Compile a skevo estimator's kernels, or load them, before any timing."""
    X = np.random.default_rng(0).uniform(1, 2, (300, 3))
    y = np.sin(5 * X.prod(axis=1))
    target = y > 0 if is_classifier(model) else y + 2  # Some losses need a positive one.
    clone(model).set_params(generations=12).fit(X, target)
    return model


@cache
def _warmed_up(name, **parameters):
    return warm_up(getattr(skevo, name)(**parameters))


def estimator(method, kind="Regressor", **parameters):
    """One of `SKEVO`, with its kernels ready. Set parameters that name columns afterwards."""
    return clone(_warmed_up(method + kind, **parameters))


def describe(change):
    """The label of a row in which some parameters differ from their defaults."""
    return ", ".join(f"`{key}={value!r}`" for key, value in change.items()) or "none"
