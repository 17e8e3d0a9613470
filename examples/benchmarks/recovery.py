"""How many exact laws are recovered from 500 noiseless rows.

`--data` is a CSV file, or a folder with feynman.csv, with the columns `formula`, such as
`m*g*z`, and `variables`, such as `m:1:5;g:1:5;z:1:5`. The formulas are run as Python. A law is
recovered if the RMSE on 500 other rows is under 1e-5 of the target's standard deviation.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from protocol import seconds, tuned_operon, warm_up
from sklearn.base import clone

from skevo import PORTSRegressor, SGPRegressor

OPERON = {
    "allowed_symbols": "add,sub,mul,div,sqrt,square,exp,log,sin,cos,constant,variable",
    "epsilon": 1e-12,
    "model_selection_criterion": "mean_squared_error",
}
MODELS = {
    "PORTS": lambda **budget: warm_up(PORTSRegressor(**budget)),
    "SGP": lambda **budget: warm_up(SGPRegressor(**budget)),
    "Operon": lambda **budget: tuned_operon(**OPERON),
}


def read_laws(path, seed):
    path = Path(path)
    rng = np.random.default_rng(seed)
    for law in pd.read_csv(path / "feynman.csv" if path.is_dir() else path).itertuples():
        ranges = [variable.split(":") for variable in law.variables.split(";")]
        inputs = {name: rng.uniform(float(low), float(high), 1000) for name, low, high in ranges}
        yield np.column_stack(list(inputs.values())), eval(law.formula, vars(np) | inputs)


def recover(model, laws):
    """The halves, even and odd, are the laws at those positions in the file, from 0."""
    recovered, spent = [], 0.0
    for X, y in laws:
        fitted = clone(model)
        spent += seconds(fitted.fit, X[:500], y[:500])
        recovered.append(np.mean((fitted.predict(X[500:]) - y[500:]) ** 2) < 1e-10 * y.var())
    counts = {"recovered": sum(recovered), "even": sum(recovered[::2]), "odd": sum(recovered[1::2])}
    return counts | {"seconds a law": round(spent / len(laws), 2)}


def main(data, models, max_time, seed):
    laws = list(read_laws(data, seed))
    budget = {"generations": None, "max_time": max_time} if max_time else {}
    rows = {name: recover(MODELS[name](random_state=seed, **budget), laws) for name in models}
    print(f"Of {len(laws)} laws", pd.DataFrame.from_dict(rows, orient="index"), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--max-time", type=float, help="seconds for skevo, not its default budget")
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
