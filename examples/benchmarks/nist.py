"""Templates on NIST's nonlinear regression problems, against the certified results.

The data are NIST's Statistical Reference Datasets. They state no licence, so they do not ship.
`--data` is a folder that holds, for each problem, measured/NAME.csv with the target last, and
nist.csv, which has a row for each problem and these columns:

    name, model                     Such as `misra1a` and `b1*(1-exp(-b2*x))`
    rss                             The certified residual sum of squares
    far_start, values, std_errors   A number for each of b1, b2 and so on, with spaces between
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from protocol import estimator, in_parallel, options, print_table, seconds, significant

STARTS = {"NIST's far start": True, "none": False}
TOLERANCES = {"sum of squares": 1e-6, "constants": 1e-4, "standard errors": 1e-2}


def numbers(text):
    return pd.Series({f"b{i}": float(each) for i, each in enumerate(str(text).split(), start=1)})


def template(problem, with_start):
    starts = numbers(problem["far_start"]).to_dict()

    def braces(match):
        return f"{{{match[0]}={starts[match[0]]}}}" if with_start else f"{{{match[0]}}}"

    return re.sub(r"\bb\d+\b", braces, problem["model"].replace("arctan", "atan"))


def relative_errors(name, folder, problem, with_start, seed):
    table = pd.read_csv(folder / "measured" / f"{problem['name']}.csv")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    model = estimator(name, loss="squared_error")
    model.set_params(template=template(problem, with_start), random_state=seed)
    spent = seconds(model.fit, X, y)
    ratios = {
        "sum of squares": np.sum((model.predict(X) - y) ** 2) / problem["rss"],
        "constants": model.constants_["value"] / numbers(problem["values"]),
        "standard errors": model.constants_["std_error"] / numbers(problem["std_errors"]),
    }
    errors = {what: np.abs(np.asarray(ratio) - 1).max() for what, ratio in ratios.items()}
    return errors | {"problem": problem["name"], "seconds": spent}


def summarise(fits):
    """A problem counts only if every seed is within the tolerance."""
    worst, cells = fits.fillna(np.inf).groupby("problem").max(), {}
    for what, tolerance in TOLERANCES.items():
        missed = worst[what][worst[what] > tolerance]
        notes = "".join(f"; {name} {error:.1e}" for name, error in missed.items())
        cells[f"{what} to {tolerance:g}"] = f"{len(worst) - len(missed)} of {len(worst)}{notes}"
    return cells | {"seconds a fit": fits.seconds.mean()}


def main(data, models, seeds, jobs, seed):
    problems, rows = pd.read_csv(data / "nist.csv").to_dict("records"), {}
    for name in models:
        for start, with_start in STARTS.items():
            tasks = [(name, data, p, with_start, seed + i) for p in problems for i in range(seeds)]
            fits = pd.DataFrame(in_parallel(relative_errors, tasks, jobs))
            rows[f"{name}, {start}"] = summarise(fits)
    print_table(pd.DataFrame(rows).T, "model and start", significant)


if __name__ == "__main__":
    parser = options(__doc__, ["PORTS", "SGP"], default=["PORTS"])
    parser.add_argument("--data", required=True, type=Path, help="the folder")
    parser.add_argument("--seeds", type=int, default=3, help="how many to try")
    main(**vars(parser.parse_args()))
