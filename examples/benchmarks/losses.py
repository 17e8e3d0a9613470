"""The test loss over that of histogram boosting, when both are fitted under that loss.

The large tables are those of analysts.py, and the small ones those of accuracy.py; a table is left
out if its target does not suit the loss. A cell is the geometric mean, and in brackets the tables
on which skevo's loss is the lower. "Below" is the share of test rows at or below the prediction.
"""

from functools import partial

import numpy as np
import pandas as pd
from peers import boosting
from protocol import SKEVO, estimator, in_parallel, options, print_table
from scipy.stats import gmean
from sklearn import metrics
from splits import large_and_small_splits

LOSSES = {
    "Poisson": ({"loss": "poisson"}, metrics.mean_poisson_deviance),
    "gamma": ({"loss": "gamma"}, metrics.mean_gamma_deviance),
    "absolute error": ({"loss": "absolute_error"}, metrics.mean_absolute_error),
} | {
    f"quantile {q}": (
        {"loss": "quantile", "quantile": q},
        partial(metrics.mean_pinball_loss, alpha=q),
    )
    for q in (0.9, 0.1)
}


def suits(loss, split):
    lowest = min(split.y.min(), split.y_test.min())
    return {"Poisson": lowest >= 0, "gamma": lowest > 0}.get(loss, True)


def measure(name, loss, group, split, seed):
    parameters, metric = LOSSES[loss]
    ours, theirs = (
        make(random_state=seed, **parameters).fit(split.X, split.y).predict(split.X_test)
        for make in (partial(estimator, name), boosting)
    )
    ratio = metric(split.y_test, ours) / metric(split.y_test, theirs)
    return group, split.table, ratio, np.mean(split.y_test <= ours), np.mean(split.y_test <= theirs)


def summarise(rows):
    rows = pd.DataFrame(rows, columns=["group", "table", "ratio", "below", "boosting's below"])
    groups, worst = rows.groupby("group"), rows.loc[rows.ratio.idxmax()]
    cells = {
        f"{group} tables": f"{gmean(each):.2f} ({sum(each < 1)} of {len(each)})"
        for group, each in groups.ratio
    }
    cells["worst table"] = f"{worst.ratio:.2f}, {worst.table}"
    for column in ("below", "boosting's below"):
        cells[column] = ", ".join(f"{share:.0%}" for share in groups[column].mean())
    return cells


def main(models, data, every, jobs, seed):
    splits = list(large_and_small_splits(data, every))
    for name in models:
        rows = {}
        for loss in LOSSES:
            tasks = [(name, loss, group, each, seed) for group, each in splits if suits(loss, each)]
            rows[loss] = summarise(in_parallel(measure, tasks, jobs))
        print_table(pd.DataFrame(rows).T, f"{name}'s loss")


if __name__ == "__main__":
    parser = options(__doc__, SKEVO, default=["NEAT"])
    parser.add_argument("--data", help="the folder of small tables; without it, they are left out")
    parser.add_argument("--every", type=int, default=1, help="take every so many tables")
    main(**vars(parser.parse_args()))
