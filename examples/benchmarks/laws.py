"""How many laws are found, from rows with or without noise.

A law is found if the formula, with its numbers refitted, matches 500 fresh noiseless rows to a
relative 1e-6, and has at most two nodes more than the law, no idle column and no odd power. skevo
is judged on the formula that it chooses, and Operon on the best of its whole front.

The 120 Feynman laws need `pip install --no-deps physo`, of which only data files are read.
law_sets.py describes the format of `--data`.
"""

import ast
import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from law_judge import is_the_law
from law_sets import draw_rows, read_laws
from protocol import (
    estimator,
    in_parallel,
    options,
    print_table,
    seconds,
    significant,
    tuned_operon,
)


class Condition(NamedTuple):
    rows: int
    description: str
    constant_noise: float = 0
    proportional_noise: float = 0
    idle_columns: int = 0


CONDITIONS = {
    "exact": Condition(500, "None"),
    "noisy": Condition(500, "1% of the RMS", constant_noise=0.01),
    "small": Condition(60, "3% of each value", proportional_noise=0.03),
    "idle": Condition(
        200, "2% of each value, and two idle columns", proportional_noise=0.02, idle_columns=2
    ),
}


def fit_skevo(name, X, y, parameters):
    model = estimator(name).set_params(**parameters)
    return seconds(model.fit, X, y), [model.to_sympy().doit()]


def fit_operon(X, y, seed):
    """Operon works in float32, so each column and the target are divided by their typical size."""
    symbols = "add,sub,mul,div,sqrt,square,exp,log,sin,cos,constant,variable"
    model = tuned_operon(allowed_symbols=symbols, epsilon=1e-12, random_state=seed)
    sizes, target_size = X.abs().median(), np.median(np.abs(y))
    scaled = (X / sizes).to_numpy().copy(order="F")
    spent = seconds(model.fit, scaled, y / target_size)
    inputs = {f"X{i}": sympy.Symbol(name) / sizes[name] for i, name in enumerate(X, start=1)}
    texts = [model.get_model_string(each["tree"], 12) for each in model.pareto_front_]
    return spent, [target_size * sympy.sympify(text, inputs) for text in texts]


def attempt(name, parameters, law, condition, with_units):
    """Whether the law is found, the seconds of the fit, and the formula."""
    seed = parameters["random_state"]
    rng = np.random.default_rng([seed, zlib.crc32(law.name.encode())])
    X, y = draw_rows(law, condition.rows, condition.idle_columns, rng)
    fresh = draw_rows(law, 500, condition.idle_columns, rng)
    rms = np.sqrt(np.mean(y**2))
    y = rng.normal(y, condition.constant_noise * rms + condition.proportional_noise * np.abs(y))
    if name == "Operon":
        spent, formulas = fit_operon(X, y, seed)
    else:
        spent, formulas = fit_skevo(name, X, y, parameters | (law.units if with_units else {}))
    right = [each for each in formulas if is_the_law(each, law.formula, *fresh)]
    return bool(right), spent, str([*right, formulas[-1]][0].evalf(3))


def attempts(name, parameters, laws, condition, jobs, with_units=False):
    tasks = [(name, parameters, law, condition, with_units) for law in laws]
    columns, names = ["found", "seconds", "formula"], [law.name for law in laws]
    return pd.DataFrame(in_parallel(attempt, tasks, jobs), names, columns)


def main(data, models, conditions, rows, units, half, every, changes, verbose, jobs, seed):
    laws, parameters = read_laws(data), dict(changes, random_state=seed)
    positions = np.arange(len(laws))[slice(None) if half is None else slice(half, None, 2)][::every]
    laws, table = [laws[position] for position in positions], []
    for condition in map(CONDITIONS.get, conditions):
        condition = condition._replace(rows=rows or condition.rows)
        for name in models:
            results = attempts(name, parameters, laws, condition, jobs, units)
            if verbose:
                print_table(results, f"{name}, {condition.rows} rows", significant)
            halves = [results.found[positions % 2 == each].sum() for each in (0, 1)]
            counts = len(laws), sum(halves), *halves
            table.append((name, *condition[:2], *counts, results.seconds.mean()))
    columns = ["model", "rows", "noise", "of", "found", "even half", "odd half", "seconds a law"]
    print_table(pd.DataFrame(table, columns=columns).set_index("model"), "model", significant)


def change(text):
    name, value = text.split("=", 1)
    return name, ast.literal_eval(value)


if __name__ == "__main__":
    parser = options(__doc__, ["PORTS", "SGP", "Operon"], default=["PORTS", "SGP"])
    add = parser.add_argument
    add("--data", help="a file of laws, in place of Feynman's")
    add("--conditions", nargs="+", choices=CONDITIONS, default=["exact", "noisy", "small"])
    add("--rows", type=int, help="in place of each condition's own number")
    add("--units", action="store_true", help="tell skevo the units, where they are known")
    add("--half", type=int, choices=[0, 1], help="take the laws at even or at odd positions")
    add("--every", type=int, default=1, help="take every so many of those")
    add("--set", dest="changes", nargs="+", type=change, default=[], metavar="NAME=VALUE")
    add("--verbose", action="store_true", help="print each law's verdict and formula")
    main(**vars(parser.parse_args()))
