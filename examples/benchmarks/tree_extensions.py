"""What each extension adds to PORTSRegressor: accuracy.py's and recovery.py's scores without it."""

import argparse

import pandas as pd
from protocol import measure, read_splits, summarise, warm_up
from recovery import read_laws, recover

from skevo import PORTSRegressor

CHANGES = [
    {},
    {"least_squares": False},
    {"constant_steps": 0},
    {"parsimony": 0},
    {"mutant_share": 0},
    {"mutant_share": 1},
    {"restart_after": None},
]


def main(data, laws, splits):
    tables, laws = list(read_splits(data, splits)), list(read_laws(laws, 0))
    rows = {}
    for change in CHANGES:
        model = warm_up(PORTSRegressor(random_state=0, **change))
        name = "".join(f"{key}={value}" for key, value in change.items()) or "default"
        rows[name] = summarise(measure(model, tables)) | {"laws": recover(model, laws)["recovered"]}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of tables")
    parser.add_argument("--laws", required=True, help="the file of laws")
    parser.add_argument("--splits", type=int, default=3)
    main(**vars(parser.parse_args()))
