"""CPU seconds of every feature, on a small and a large made-up table, each against a peer.

Boosting is scikit-learn's histogram boosting, making the same call. A feature that only changes
what skevo fits is compared with skevo's default fit, and `evolve` with the calls of its fitness.
"""

import pickle
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import ClassVar

import joblib
import numpy as np
import pandas as pd
from protocol import in_parallel, options, print_table, seconds, significant
from scipy.optimize import curve_fit
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_score

import skevo
from skevo import search

UNITS = {"t": "s", "mass": "kg", "speed": "m/s", "length": "m", "angle": "rad", "idle": "K"}
LOSSES = {
    "squared error": {"loss": "squared_error"},
    "absolute error": {"loss": "absolute_error"},
    "quantile loss": {"loss": "quantile", "quantile": 0.9},
    "Poisson loss": {"loss": "poisson"},
    "gamma loss": {"loss": "gamma"},
    "a user's loss": {"loss": "abs(log(prediction/y))"},
}
KNOWLEDGE = {
    "a user's function": {"function_set": ("add", "mul", "div", "sin", "bell(x) = exp(-x**2)")},
    "template with a part": {"template": "{a}*exp(-{k}*t) + {f}(mass, speed, length, angle)"},
    "units": {"units": UNITS, "target_unit": "N"},
    "monotonic constraint": {"monotonic_cst": {"mass": 1, "t": -1}},
}
TEMPLATE = "{a}*exp(-{k}*t) + {b}*mass*speed**{n}/length"


def made_up_table(n_rows, seed):
    """A positive target with a step in it, so that no search ends early on an exact law."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 3, (n_rows, len(UNITS))), columns=list(UNITS))
    mean = curve(X, 20, 0.7, 0.5, 2) + 2 * (X.angle > 2) * np.sin(X.mass * X.speed) ** 2
    return X, mean * rng.lognormal(0, 0.05, n_rows)


def curve(X, a, k, b, n):
    return a * np.exp(-k * X.t) + b * X.mass * X.speed**n / X.length


def timed(call, *arguments):
    """A call under 20 ms is repeated, and the fastest counts."""
    times = [seconds(call, *arguments)]
    if times[0] < 0.02:
        times += [seconds(call, *arguments) for _ in range(2)]
        times += [seconds(lambda: [call(*arguments) for _ in range(10)]) / 10]
    return min(times)


def fits(model, classifier, X, y):
    """Like the generators below, yield a feature, its seconds, its peer and the peer's seconds."""
    boosting = HistGradientBoostingRegressor()
    default = seconds(model.fit, X, y)
    yield "default fit", default, "boosting", timed(boosting.fit, X, y)

    takes_templates = "template" in model.get_params()
    for name, changes in (LOSSES | KNOWLEDGE if takes_templates else LOSSES).items():
        yield name, timed(clone(model).set_params(**changes).fit, X, y), "default fit", default
    if takes_templates:
        spent = timed(clone(model).set_params(template=TEMPLATE).fit, X, y)
        yield "template of constants", spent, "curve_fit", timed(curve_fit, curve, X, y, [1] * 4)

    for count in (2, 10):
        labels = pd.qcut(y, count, labels=False)
        peer = timed(HistGradientBoostingClassifier().fit, X, labels)
        yield f"classifier of {count} classes", timed(classifier.fit, X, labels), "boosting", peer
    validate = partial(cross_val_score, X=X, y=y, cv=3)
    yield "cross_val_score", timed(validate, model), "boosting", timed(validate, boosting)

    yield from predictions(model, boosting, X)
    yield from storage(model, boosting, X)
    for name, export in exports(model).items():
        yield name, seconds(export), "default fit", default


def predictions(model, boosting, X):
    for name, rows in {"one row": X[:1], "all rows": X}.items():
        peer = timed(boosting.predict, rows)
        yield f"predict, {name}", timed(model.predict, rows), "boosting", peer
        spent = timed(model.predict_interval, rows)
        yield f"predict_interval, {name}", spent, "boosting, twice", 2 * peer


def storage(model, boosting, X):
    def round_trip(estimator):
        return pickle.loads(pickle.dumps(estimator))

    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "model.json"), Path(folder, "boosting.joblib")
        peer = "boosting, by joblib"
        yield "save", timed(skevo.save, model, ours), peer, timed(joblib.dump, boosting, theirs)
        yield "load", timed(skevo.load, ours), peer, timed(joblib.load, theirs)
        spent = timed(lambda: skevo.load(ours).predict(X[:1]))
        yield "load and predict", spent, peer, timed(lambda: joblib.load(theirs).predict(X[:1]))
    yield "pickle and unpickle", timed(round_trip, model), "boosting", timed(round_trip, boosting)


def exports(model):
    """These are timed once, since SymPy remembers what it has built."""
    calls = {"to_python": model.to_python, "to_sympy": model.to_sympy}
    languages = ["c"]
    if hasattr(model, "formula_"):
        calls["to_latex"] = model.to_latex
        languages += ["sql", "excel"]
    return calls | {f"to_source, {each}": partial(model.to_source, each) for each in languages}


class SquaredError:
    """A fitness in Python, which counts the time that is spent in it."""

    maximise, spent = False, 0.0

    def __init__(self, X, y):
        self.rows, self.y = X.to_numpy(), y
        self.columns = dict(zip(X, self.rows.T, strict=True))

    def fitness(self, individual):
        started = time.process_time()
        error = np.mean((self.predict(individual) - self.y) ** 2)
        self.spent += time.process_time() - started
        return error


class OfTrees(SquaredError, search.Problem):
    symbols: ClassVar = {"add": 2, "subtract": 2, "multiply": 2} | dict.fromkeys(UNITS, 0)
    max_depth = 6

    def predict(self, tree):
        if tree.children:
            return getattr(np, tree.symbol)(*map(self.predict, tree.children))
        return self.columns[tree.symbol]


class OfNetworks(SquaredError, search.NetworkProblem):
    n_inputs, n_outputs, output_activation = len(UNITS), 1, "identity"

    def predict(self, network):
        return network(self.rows)[:, 0]


def searches(name, X, y, seed):
    problem = (OfNetworks if name == "NEAT" else OfTrees)(X, y.to_numpy())
    budget = {"population_size": 150, "generations": 20, "random_state": seed}
    spent = seconds(partial(search.evolve, problem, getattr(search, name)(), **budget))
    yield "evolve", spent, "its fitness alone", problem.spent


def timings(name, n_rows, seed, **budget):
    X, y = made_up_table(n_rows, seed)
    regressor, classifier = (
        getattr(skevo, name + kind)(random_state=seed, **budget)
        for kind in ("Regressor", "Classifier")
    )
    rows = [*fits(regressor, classifier, X, y), *searches(name, X, y, seed)]
    return pd.DataFrame(rows, columns=["feature", "seconds", "peer", "peer's"]).set_index("feature")


def warm_timings(name, n_rows, seed, generations):
    """A short round precedes a full one, so that no time goes to compiling or importing."""
    if generations:
        return timings(name, n_rows, seed, generations=generations)
    timings(name, 400, seed + 1, generations=12)
    return timings(name, n_rows, seed)


def main(models, rows, generations, jobs, seed):
    tasks = list(product(models, rows, [seed], [generations]))
    results = dict(zip(tasks, in_parallel(warm_timings, tasks, jobs), strict=True))
    for n_rows in rows:
        times = {name: results[name, n_rows, seed, generations] for name in models}
        table = max(times.values(), key=len)[["peer"]].copy()
        for name, each in times.items():
            table[f"{name}: seconds"] = each["seconds"]
            table[f"{name} / peer"] = each["seconds"] / each["peer's"]
        print_table(table, f"{n_rows:,} rows", significant)


if __name__ == "__main__":
    parser = options(__doc__, ["PORTS", "SGP", "NEAT"], default=["PORTS", "NEAT"])
    parser.add_argument("--rows", nargs="+", type=int, default=[300, 50_000])
    parser.add_argument("--generations", type=int, help="so many, with no warm-up: a quick look")
    main(**vars(parser.parse_args()))
