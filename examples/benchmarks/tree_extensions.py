"""What each extension adds to PORTSRegressor: accuracy.py's and laws.py's scores without it.

The laws are the even half, without noise.
"""

import pandas as pd
from accuracy import measure, summarise, table_options
from law_sets import read_laws
from laws import CONDITIONS, attempts
from protocol import describe, print_table
from splits import folder_splits

CHANGES = [
    {},
    {"least_squares": False},
    {"constant_steps": 0},
    {"parsimony": 0},
    {"mutant_share": 0},
    {"mutant_share": 1},
    {"restart_after": None},
]


def main(data, laws, splits, every, jobs, seed):
    splits, laws, rows = list(folder_splits(data, splits, every)), read_laws(laws)[::2], {}
    for change in CHANGES:
        parameters = change | {"random_state": seed}
        summary = summarise(measure("PORTS", parameters, splits, jobs))
        found = attempts("PORTS", parameters, laws, CONDITIONS["exact"], jobs).found.sum()
        kept = {key: summary[key] for key in ("mean R²", "median `complexity_`")}
        rows[describe(change)] = kept | {f"laws of {len(laws)}": found}
    print_table(pd.DataFrame(rows).T, "change")


if __name__ == "__main__":
    parser = table_options(__doc__)
    parser.add_argument("--laws", help="a file of laws, in place of Feynman's")
    main(**vars(parser.parse_args()))
