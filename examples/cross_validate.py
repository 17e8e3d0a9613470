"""Cross-validate the three estimators beside linear regression on the shipped data sets."""

import argparse
import time

import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, cross_val_predict

from skevo import NEATRegressor, PORTSRegressor, SGPRegressor
from skevo.datasets import load_abalone, load_auto_mpg, load_cpu, load_housing

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="a few generations, not the default")
SETTINGS = {"random_state": 0} | ({"generations": 3} if parser.parse_args().quick else {})

DATA = {
    "Auto-MPG": load_auto_mpg,
    "Housing": load_housing,
    "Abalone": load_abalone,
    "CPU": load_cpu,
}
MODELS = {
    "linear": LinearRegression(),
    "PORTS": PORTSRegressor(**SETTINGS),
    "SGP": SGPRegressor(**SETTINGS),
    "NEAT": NEATRegressor(**SETTINGS),
}
FOLDS = KFold(10, shuffle=True, random_state=0)

# The first fit compiles the kernels, which is no part of the times below.
for model in MODELS.values():
    model.fit(*load_cpu(return_X_y=True))

print("Scores of the pooled 10-fold predictions, and seconds for all ten folds on all cores\n")
print(f"{'data':10}{'model':8}{'R2':>7}{'RMSE':>9}{'seconds':>9}")
for data_name, load in DATA.items():
    X, y = load(return_X_y=True)
    for name, model in MODELS.items():
        # Only linear regression needs Abalone's text column encoded.
        table = pd.get_dummies(X, drop_first=True) if name == "linear" else X
        started = time.perf_counter()
        predicted = cross_val_predict(model, table, y, cv=FOLDS, n_jobs=-1)
        seconds = time.perf_counter() - started
        r2, rmse = r2_score(y, predicted), root_mean_squared_error(y, predicted)
        print(f"{data_name:10}{name:8}{r2:7.3f}{rmse:9.2f}{seconds:9.1f}", flush=True)
