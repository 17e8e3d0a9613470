"""The pooled 10-fold RMSE of NEATRegressor() and of scikit-learn's models on the paper's sets."""

import argparse

import pandas as pd
from protocol import print_table
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict

from skevo import NEATRegressor, datasets

MODELS = {
    "linear": LinearRegression(),
    "forest": RandomForestRegressor(random_state=0),
    "boosting": HistGradientBoostingRegressor(random_state=0),
    "NEAT": NEATRegressor(random_state=0),
}


def rmse(model, data):
    folds = KFold(10, shuffle=True, random_state=0)
    predicted = cross_val_predict(model, pd.get_dummies(data.data), data.target, cv=folds)
    return root_mean_squared_error(data.target, predicted)


def main(data=None):
    sets = {
        "Abalone": datasets.load_abalone(),
        "Housing": datasets.load_housing(),
        "Auto-MPG": datasets.load_auto_mpg(),
        "CPU": datasets.load_cpu(),
    }
    if data is not None:
        sets["Bolts"] = datasets.fetch_bolts(data_home=data)
    table = {name: {key: rmse(m, each) for key, m in MODELS.items()} for name, each in sets.items()}
    print_table(pd.DataFrame(table), number="{:.2f}".format)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder for bolts.csv; without it, Bolts is left out")
    main(**vars(parser.parse_args()))
