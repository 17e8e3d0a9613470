"""Test R² and CPU time of skevo and its peers, on a folder of CSV files with the target last.

The manual's 22 tables do not ship, as the licences of many are unknown. They come from:

    UCI       airfoil, auto_price, concrete, energy (the heating load), power_plant, wine_red,
              wine_white, yacht
    StatLib   bodyfat (without Density), california, galaxy, no2, pm10, stock, wind
    DELVE     cpu_act
    PMLB      era, esl, lev, swd (A. Ben-David)
    Operon    nasa_battery (NasaBattery-1_10min; NASA Ames), tower (Chemical-I; Dow Chemical)
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from peers import catboost
from protocol import (
    SKEVO,
    estimator,
    in_parallel,
    options,
    print_table,
    seconds,
    significant,
    tuned_operon,
)
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from splits import folder_splits

PEERS = {
    "ridge": lambda random_state: RidgeCV(),
    "forest": RandomForestRegressor,
    "boosting": HistGradientBoostingRegressor,
    "CatBoost": catboost,
    "MLP": partial(MLPRegressor, max_iter=500, alpha=0.1),
    "Operon": tuned_operon,
}


def regressor(name, **parameters):
    """The peers get standardised inputs and targets; skevo gets the raw table."""
    if name in SKEVO:
        return estimator(name, **parameters)
    pipeline = make_pipeline(StandardScaler(), PEERS[name](**parameters))
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler())


def score(name, parameters, split):
    model, ridge = regressor(name, **parameters), regressor("ridge", random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        spent = seconds(model.fit, split.X, split.y)
    ridge.fit(split.X, split.y)
    r2, linear = (max(each.score(split.X_test, split.y_test), -1) for each in (model, ridge))
    return split.table, r2, r2 - linear, getattr(model, "complexity_", np.nan), spent


def measure(name, parameters, splits, jobs):
    """A row per split: the test R², floored at -1, its lead over ridge, the size and the time."""
    rows = in_parallel(score, [(name, parameters, split) for split in splits], jobs)
    return pd.DataFrame(rows, columns=["table", "r2", "lead", "complexity", "seconds"])


def summarise(scores):
    """The halves, even and odd, are the tables at those positions in their order, from 0."""
    by_table = scores.groupby("table", sort=False).r2.mean()
    return {
        "mean R²": by_table.mean(),
        "even half": by_table.iloc[::2].mean(),
        "odd half": by_table.iloc[1::2].mean(),
        "worst split against ridge": scores.lead.min(),
        "median `complexity_`": significant(scores.complexity.median()),
        "seconds a fit": significant(scores.seconds.mean()),
    }


def table_options(description, *models):
    parser = options(description, *models)
    parser.add_argument("--data", required=True, help="the folder of tables")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--every", type=int, default=1, help="take every so many tables")
    return parser


def main(data, models, splits, every, jobs, seed):
    splits, columns = list(folder_splits(data, splits, every)), {}
    for name in models:
        scores = measure(name, {"random_state": seed}, splits, jobs)
        columns[name] = scores.groupby("table").r2.mean().to_dict() | summarise(scores)
    print_table(pd.DataFrame(columns), "table")


if __name__ == "__main__":
    quick = [*SKEVO, "ridge", "forest", "boosting", "CatBoost"]
    main(**vars(table_options(__doc__, [*SKEVO, *PEERS], quick).parse_args()))
