"""Lists of laws, and rows drawn from a law.

A file of laws is a CSV file with a row for each, and these columns:

    name       It seeds the law's rows.
    formula    Such as `m*g*z`. SymPy runs it as Python, so use only files that you trust.
    variables  Such as `m:1:5;g:1:5;z:1:5`, for uniform ranges. The long form is
               `name:spacing:sign:low:high`, where the spacing is linear, log or integer, the sign
               is plus, minus or both, and the range is that of the magnitude.
    units, target_unit   Optional, such as `m:kg;g:m/s**2;z:m` and `J`.
"""

from importlib.metadata import distribution
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy

ALIASES = {"arcsin": sympy.asin, "arccos": sympy.acos, "arctan": sympy.atan}
SIGNS = {"plus": [1], "minus": [-1], "both": [1, -1]}
SPARE_ROWS = 40  # Some laws underflow on most of their range, so many times the rows are drawn.


class Law(NamedTuple):
    name: str
    formula: sympy.Expr
    variables: dict[str, list[str]]
    units: dict  # These are the estimator's parameters, or none.


def parse(row):
    def by_name(text):
        return dict(entry.split(":", 1) for entry in text.split(";"))

    variables = {name: rest.split(":") for name, rest in by_name(row["variables"]).items()}
    formula = sympy.sympify(row["formula"], ALIASES | {n: sympy.Symbol(n) for n in variables})
    units = {}
    if pd.notna(row.get("units")):
        units = {"units": by_name(row["units"]), "target_unit": row["target_unit"]}
    return Law(row["name"], formula, variables, units)


def read_laws(path=None):
    """The laws of a file, or else Feynman's."""
    return [parse(row) for row in (pd.read_csv(path).to_dict("records") if path else feynman())]


def feynman():
    """The Feynman Symbolic Regression Database (Udrescu and Tegmark), from physo's data files."""
    folder = distribution("physo").locate_file("physo/benchmark/FeynmanDataset")
    powers = pd.read_csv(folder / "units.csv", index_col="Variable").rename(columns={"T": "K"})
    files = [pd.read_csv(folder / f"{part}Equations.csv") for part in ("Feynman", "Bonus")]

    def unit(name):
        own = powers.loc[name, ["m", "s", "kg", "K", "V"]]
        return "*".join(f"{base}**{power:g}" for base, power in own.items() if power) or "1"

    rows = []
    for _, law in pd.concat(files).dropna(subset="Formula").iterrows():
        ranges = law.filter(regex=r"^v\d+_").dropna().to_numpy().reshape(-1, 3)
        name = "I.15.10" if law.Filename == "I.15.1" else law.Filename
        rows.append(
            {
                "name": "feynman_" + name.replace(".", "_"),
                "formula": law.Formula,
                "variables": ";".join(":".join(map(str, each)) for each in ranges),
                "units": ";".join(f"{variable}:{unit(variable)}" for variable in ranges[:, 0]),
                "target_unit": unit(law.Output),
            }
        )
    # The names and this order fix each law's rows and its half, and so the manual's figures.
    return sorted(rows, key=lambda row: (row["name"] == "feynman_II_11_17", row["name"]))


def column(rng, size, *description):
    spacing, sign, low, high = ("linear", "plus", *description)[-4:]
    ends = np.array([low, high], float)
    magnitudes = {
        "linear": lambda: rng.uniform(*ends, size),
        "integer": lambda: np.floor(rng.uniform(*ends, size)),
        "log": lambda: np.exp(rng.uniform(*np.log(ends), size)),
    }
    return magnitudes[spacing]() * rng.choice(SIGNS[sign], size)


def draw_rows(law, n_rows, n_idle, rng):
    """Noiseless rows whose target is between 1e-100 and 1e100 in size, with any idle columns."""
    columns = {name: column(rng, SPARE_ROWS * n_rows, *how) for name, how in law.variables.items()}
    with np.errstate(all="ignore"):
        y = sympy.lambdify(sympy.symbols(list(columns)), law.formula)(*columns.values())
        usable = np.abs(np.log10(np.abs(y))) < 100
    X = pd.DataFrame(columns)[usable].head(n_rows).reset_index(drop=True)
    for index in range(n_idle):
        X[f"idle{index}"] = 10 ** rng.uniform(-1, 1, len(X))
    return X, y[usable][:n_rows]
