"""Large tables, small ones, threads and start-up, each beside a peer or itself."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from protocol import SKEVO, describe, print_table, seconds, significant, warm_up
from sklearn.base import is_classifier
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GridSearchCV

import skevo

CLASSIFIERS = ("PORTSClassifier", "SGPClassifier", "NEATClassifier")  # These have only a start-up.
SMALL_FIT = """
import numpy as np, skevo
X = np.random.default_rng(0).normal(size=(100, 3))
y = X[:, 0] * np.sin(X[:, 1])
skevo.{}(generations=20).fit(X, {})
"""


def friedman(n_rows, n_columns=10, seed=0):
    return make_friedman1(n_rows, n_columns, noise=1, random_state=seed)


def fastest(call, *arguments, repeats=3, **clock):
    return min(seconds(call, *arguments, **clock) for _ in range(repeats))


def peak_megabytes(call, *arguments):
    tracemalloc.start()
    call(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def a_million_rows(make):
    (X, y), model, exported = friedman(1_000_000, 20), make(), {}
    spent = seconds(model.fit, X, y)
    yield "1,000,000 x 20: seconds", spent
    yield "… against boosting's", spent / seconds(HistGradientBoostingRegressor().fit, X, y)
    yield "… test R2", model.score(*friedman(100_000, 20, seed=1))
    yield "… peak MB beside the data's 168", peak_megabytes(make().fit, X, y)
    exec(model.to_python(), exported)
    spent = seconds(model.predict, X)
    yield "… predict against its source", spent / seconds(exported["predict"], X)


def growth(make):
    base = seconds(make().fit, *friedman(1000))
    yield "1,000 x 10: seconds", base
    yield "… 10x the rows", seconds(make().fit, *friedman(10_000)) / base
    yield "… 10x the columns", seconds(make().fit, *friedman(1000, 100)) / base
    yield "… 100x the columns", seconds(make().fit, *friedman(1000, 1000)) / base
    no_early_stop = {"patience": None} if "patience" in make().get_params() else {}
    short, long = (make(generations=count, **no_early_stop) for count in (30, 300))
    for name, measure in {"time": seconds, "peak memory": peak_megabytes}.items():
        ratio = measure(long.fit, *friedman(1000)) / measure(short.fit, *friedman(1000))
        yield f"… 300 generations against 30: {name}", ratio


def threads(make):
    for n_rows in (10_000, 200):
        one, two = (
            fastest(make(n_jobs=n_jobs).fit, *friedman(n_rows), repeats=2, clock=time.perf_counter)
            for n_jobs in (1, 2)
        )
        yield f"n_jobs=2 on {n_rows:,} rows: speed-up", one / two


def workers(make):
    """The first fit with `n_jobs=2` starts the processes, and is not the fastest."""
    has_islands = "n_islands" in make().get_params()
    long_runs = [{"generations": 300, "patience": None}]
    islands = [{"n_islands": 2}, {"n_islands": 8}, {"n_islands": 2, "generations": 2000}]
    for change in islands if has_islands else long_runs:
        with parallel_config(backend="loky"):
            one, two = (
                fastest(make(n_jobs=n, **change).fit, *friedman(200), clock=time.perf_counter)
                for n in (1, 2)
            )
        yield f"Two processes on 200 rows, {describe(change)}: speed-up", one / two
    fits = [delayed(make().fit)(*friedman(200))] * 4
    one, two = (fastest(Parallel(n), fits, clock=time.perf_counter) for n in (1, 2))
    yield "Two processes on four separate such fits: speed-up", one / two


def odds_and_ends(make):
    yield "20 rows: seconds", seconds(make().fit, *friedman(20))
    X, y = friedman(2000)
    labels = {
        name: np.char.add("kind ", (X[:, 0] * n).astype(int).astype(str))
        for name, n in (("few", 5), ("many", 500))
    }
    yield (
        "2,000 rows with text columns: seconds",
        seconds(make().fit, pd.DataFrame(X[:, 1:]).add_prefix("x").assign(**labels), y),
    )
    search = GridSearchCV(make(population_size=20, generations=5), {"random_state": range(20)})
    yield "grid search of 100 tiny fits: seconds", seconds(search.fit, *friedman(50))


def in_new_processes(code, count=1, **environment):
    started = time.perf_counter()
    command, settings = [sys.executable, "-c", code], {"env": os.environ | environment}
    processes = [
        subprocess.Popen(command, stderr=subprocess.DEVNULL, **settings) for _ in range(count)
    ]
    if any([process.wait() for process in processes]):  # noqa: C419 (wait for every one)
        raise RuntimeError(f"This failed: {code}")
    return time.perf_counter() - started


def start_up(make):
    code = SMALL_FIT.format(type(make()).__name__, "y > 0" if is_classifier(make()) else "y")

    def one_round():
        with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
            return [
                in_new_processes(code, NUMBA_CACHE_DIR=first),
                in_new_processes("import sklearn.ensemble, pandas"),
                in_new_processes(code, NUMBA_CACHE_DIR=first),
                in_new_processes(code, 2, NUMBA_CACHE_DIR=second),
            ]

    cold, peer, warm, both = np.median([one_round() for _ in range(3)], axis=0)
    yield "first process: seconds", cold
    yield "… against importing sklearn and pandas", cold / peer
    yield "… two at once, against that import", both / peer
    yield "later process, against that import", warm / peer


PARTS = {
    part.__name__: part
    for part in (a_million_rows, growth, threads, workers, odds_and_ends, start_up)
}


def main(parts=PARTS, models=("PORTS", "NEAT")):
    table = {}
    for name in models:

        def make(name=name, **parameters):
            return getattr(skevo, name if name in CLASSIFIERS else f"{name}Regressor")(
                random_state=0, **parameters
            )

        if name in SKEVO:
            warm_up(make())
        table[name] = {label: value for part in parts for label, value in PARTS[part](make)}
    print_table(pd.DataFrame(table), number=partial(significant, digits=3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--models", nargs="+", choices=[*SKEVO, *CLASSIFIERS], default=["PORTS", "NEAT"]
    )
    main(**vars(parser.parse_args()))
