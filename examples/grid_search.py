"""Choose the columns and the formula's size by cross-validation, in a pipeline."""

from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline

from skevo import SGPRegressor
from skevo.datasets import load_housing

pipeline = Pipeline(
    [
        # With pandas output, the formula keeps the columns' names.
        ("columns", SelectKBest(f_regression).set_output(transform="pandas")),
        ("formula", SGPRegressor(generations=40, random_state=0)),
    ]
)
grid = {"columns__k": [3, 8], "formula__max_size": [15, 40]}
search = GridSearchCV(pipeline, grid, cv=KFold(3, shuffle=True, random_state=0))
search.fit(*load_housing(return_X_y=True))

print(search.best_params_, f"R2 {search.best_score_:.3f}")
print(search.best_estimator_["formula"].formula_)
