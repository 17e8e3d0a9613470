"""Grid-search on a Dask cluster. Needs the `dask` extra.

For several machines, give `Client` their scheduler's address in place of the local cluster.
"""

import joblib
from distributed import Client, LocalCluster
from sklearn.model_selection import GridSearchCV, KFold

from skevo import PORTSRegressor
from skevo.datasets import load_auto_mpg

if __name__ == "__main__":
    X, y = load_auto_mpg(return_X_y=True)
    search = GridSearchCV(
        PORTSRegressor(random_state=0),
        {"max_size": [10, 20, 40]},
        cv=KFold(4, shuffle=True, random_state=0),
        n_jobs=-1,
    )
    cluster = LocalCluster(
        n_workers=2,
        processes=True,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    )
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        search.fit(X, y)
    print(f"R2 {search.best_score_:.3f} with {search.best_params_}")
    print(search.best_estimator_.formula_)
