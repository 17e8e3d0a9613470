"""What each extension and niching rule adds to NEATRegressor: accuracy.py's scores without it."""

import argparse

import pandas as pd
from protocol import measure, read_splits, summarise, warm_up
from scipy import stats
from sklearn.ensemble import RandomForestRegressor

from skevo import NEATRegressor

CHANGES = [
    {},
    {"max_rules": 0},
    {"prune_probability": 0},
    {"activations": ("step",)},
    {"training_steps": 0},
    {"n_candidates": 0},
    {"regularization": 0},
    {"validation_fraction": 0},
    {"n_runs": 1},
    {"target_species": 1},
    {"niching": "standard"},
    {"niching": "rank"},
    {"niching": "hybrid"},
]


def main(data, splits, seed):
    tables, models = list(read_splits(data, splits)), {}
    for change in CHANGES:
        name = "".join(f"{key}={value}" for key, value in change.items()) or "default"
        models[name] = warm_up(NEATRegressor(random_state=seed, **change))
    models["random forest"] = RandomForestRegressor(random_state=seed)
    scores = {name: measure(model, tables) for name, model in models.items()}
    rows = {name: summarise(each) for name, each in scores.items()}
    for name, each in scores.items():
        changes = (each.r2 - scores["default"].r2).groupby(each.set).mean()
        rows[name]["95% margin of the change"] = (
            stats.t.ppf(0.975, len(changes) - 1) * changes.sem()
        )
    print(pd.DataFrame.from_dict(rows, orient="index").round(4).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of tables")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
