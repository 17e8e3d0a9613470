"""Test R2 and CPU time of skevo and its peers, on a folder of CSV files with the target last."""

import argparse
import warnings

import pandas as pd
from protocol import measure, read_splits, standardised, summarise, tuned_operon, warm_up
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor

from skevo import NEATRegressor, PORTSRegressor, SGPRegressor

MODELS = {
    "PORTS": lambda seed: warm_up(PORTSRegressor(random_state=seed)),
    "SGP": lambda seed: warm_up(SGPRegressor(random_state=seed)),
    "NEAT": lambda seed: warm_up(NEATRegressor(random_state=seed)),
    "ridge": lambda seed: standardised(RidgeCV()),
    "MLP": lambda seed: standardised(MLPRegressor(max_iter=500, alpha=0.1, random_state=seed)),
    "forest": lambda seed: standardised(RandomForestRegressor(random_state=seed)),
    "boosting": lambda seed: standardised(HistGradientBoostingRegressor(random_state=seed)),
    "Operon": lambda seed: standardised(tuned_operon().set_params(random_state=seed)),
}


def main(data, models, splits, seed):
    warnings.simplefilter("ignore", ConvergenceWarning)
    tables = list(read_splits(data, splits))
    scores = {name: measure(MODELS[name](seed), tables) for name in models}
    by_set = pd.DataFrame({name: each.groupby("set").r2.mean() for name, each in scores.items()})
    overall = pd.DataFrame({name: summarise(each) for name, each in scores.items()})
    print(pd.concat([by_set, overall]).to_string(float_format="{:.4f}".format, na_rep=""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
