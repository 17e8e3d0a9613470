"""What each extension and niching rule adds to NEATRegressor: accuracy.py's scores without it."""

import pandas as pd
from accuracy import measure, summarise, table_options
from protocol import describe, print_table
from scipy import stats
from splits import folder_splits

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


def main(data, splits, every, jobs, seed):
    splits, rows = list(folder_splits(data, splits, every)), {}
    scores = [measure("NEAT", change | {"random_state": seed}, splits, jobs) for change in CHANGES]
    for change, each in zip(CHANGES, scores, strict=True):
        gains = (each.r2 - scores[0].r2).groupby(each.table).mean()
        margin = stats.t.ppf(0.975, len(gains) - 1) * gains.sem()
        rows[describe(change)] = summarise(each) | {"95% margin of the change": margin}
    print_table(pd.DataFrame(rows).T, "change", "{:.4f}".format)


if __name__ == "__main__":
    main(**vars(table_options(__doc__).parse_args()))
