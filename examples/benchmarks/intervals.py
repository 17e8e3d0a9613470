"""Coverage and width of 90% prediction intervals, against two quantile models of boosting.

The large tables are those of analysts.py, and the small ones those of accuracy.py. Widths are
compared after the peer's intervals are stretched about their middles, to cover as many test rows as
skevo's. The interval score is the width plus 20 times any miss, and has no such stretch.
"""

import numpy as np
import pandas as pd
from peers import boosting
from protocol import SKEVO, estimator, in_parallel, options, print_table
from splits import large_and_small_splits

CONFIDENCE = 0.9
TAIL = (1 - CONFIDENCE) / 2


def misses(lower, upper, y):
    return np.abs(y - np.clip(y, lower, upper))


def interval_score(lower, upper, y):
    return np.mean(upper - lower + misses(lower, upper, y) / TAIL)


def stretched_width(lower, upper, y, coverage):
    """The mean width once the intervals hold the share `coverage` of `y`."""
    half_widths = np.maximum((upper - lower) / 2, 1e-9 * y.std())
    needed = np.abs(y - (lower + upper) / 2) / half_widths
    return 2 * half_widths.mean() * np.quantile(needed, coverage, method="inverted_cdf")


def measure(models, group, split, seed):
    _, X, X_test, y, y_test = split
    bounds = [boosting(loss="quantile", quantile=q, random_state=seed) for q in (TAIL, 1 - TAIL)]
    peer = np.sort([bound.fit(X, y).predict(X_test) for bound in bounds], axis=0)
    rows = []
    for name in models:
        model = estimator(name, random_state=seed).fit(X, y)
        lower, upper = model.predict_interval(X_test, confidence=CONFIDENCE).T
        coverage = np.mean(misses(lower, upper, y_test) == 0)
        width = np.mean(upper - lower) / stretched_width(*peer, y_test, coverage)
        score = interval_score(lower, upper, y_test) / interval_score(*peer, y_test)
        rows.append((name, group, coverage, np.mean(misses(*peer, y_test) == 0), width, score))
    return pd.DataFrame(rows, columns=["model", "group", "coverage", "peer", "width", "score"])


def summarise(group, rows):
    return {
        "tables": f"{len(rows)} {group}",
        "coverage": f"{rows.coverage.mean():.1%}",
        "its range": f"{100 * rows.coverage.min():.0f} to {rows.coverage.max():.0%}",
        "peer's coverage": f"{rows.peer.mean():.1%}",
        "width / peer's": rows.width.mean(),
        "score / peer's": rows.score.mean(),
    }


def main(models, data, every, jobs, seed):
    tasks = [(models, *each, seed) for each in large_and_small_splits(data, every)]
    groups = pd.concat(in_parallel(measure, tasks, jobs)).groupby(["model", "group"])
    rows = [{"model": name} | summarise(group, each) for (name, group), each in groups]
    print_table(pd.DataFrame(rows).set_index("model"), "model", "{:.2f}".format)


if __name__ == "__main__":
    parser = options(__doc__, SKEVO)
    parser.add_argument("--data", help="the folder of small tables; without it, they are left out")
    parser.add_argument("--every", type=int, default=1, help="take every so many tables")
    main(**vars(parser.parse_args()))
