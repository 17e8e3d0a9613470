"""Compare NEAT's niching rules, and no speciation, on XOR, the double pole and a deceptive trap.

Each row gives the share of runs solved and the median of their evaluations, with 95% intervals:
Wilson's for the share, and order statistics for the median. A run that fails counts as infinite.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats
from search_tasks import Trap

from skevo.networks.niching import RULES
from skevo.search import NEAT, XOR, DoublePole, trials

TASKS = {"XOR": XOR(), "DoublePole": DoublePole(), "Trap": Trap()}
VARIANTS = {rule: {"niching": rule} for rule in RULES}
VARIANTS["no speciation"] = {"compatibility_threshold": "auto", "target_species": 1}
METHODS = {"default": NEAT, "published": NEAT.published}


def summarise(runs):
    share = stats.binomtest(runs.solved.sum(), len(runs)).proportion_ci(method="wilson")
    costs = np.sort(np.where(runs.solved, runs.n_evaluations, np.inf))
    outer = max(int(stats.binom.ppf(0.025, len(runs), 0.5)) - 1, 0)
    return {
        "solved": f"{runs.solved.mean():.0%} ({share.low:.0%} to {share.high:.0%})",
        "evaluations": f"{np.median(costs):,.0f} ({costs[outer]:,.0f} to {costs[-1 - outer]:,.0f})",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    settings = {"n_runs": options.runs, "n_jobs": options.jobs, "random_state": 0}
    for task in options.tasks:
        for method in options.methods:
            rows = {
                name: summarise(trials(TASKS[task], METHODS[method](**changes), **settings))
                for name, changes in VARIANTS.items()
            }
            print(f"{task}, {method}", pd.DataFrame(rows).T.to_string(), sep="\n", flush=True)
