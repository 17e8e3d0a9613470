import ast
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.inspection import PartialDependenceDisplay, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import skevo
from skevo import NEATRegressor, PORTSRegressor, SGPRegressor

ESTIMATORS = (NEATRegressor, PORTSRegressor, SGPRegressor)


@parametrize_with_checks([kind(population_size=10, generations=4) for kind in ESTIMATORS])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names_are_consistent(model):
    check_dataframe_column_names_consistency(type(model).__name__, model)


def test_grid_search_over_a_pipeline(model, data):
    X, y = data
    pipeline = make_pipeline(StandardScaler(), model)
    grid = {f"{type(model).__name__.lower()}__generations": [1, 6]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X[["a", "b", "c"]], y)
    assert search.best_score_ > 0.4


def test_parallel_cross_validation_equals_serial(model, data):
    serial = cross_val_score(model, *data, cv=3)
    assert serial.min() > 0.5
    assert_array_equal(cross_val_score(model, *data, cv=3, n_jobs=2), serial)


def test_inspection_finds_what_matters(model, data):
    X, y = data
    X = X.dropna().assign(noise=lambda X: np.random.default_rng(1).random(len(X)))
    model.fit(X, y[X.index])
    importance = permutation_importance(model, X, y[X.index], random_state=0).importances_mean
    assert X.columns[importance.argmax()] == "a"
    assert importance[-1] < 0.05
    display = PartialDependenceDisplay.from_estimator(model, X, ["a"], ax=Figure().subplots())
    curve = display.pd_results[0]["average"][0]
    assert curve[-1] - curve[0] == pytest.approx(2 * 4.5, rel=0.3)


def test_published_is_an_ordinary_estimator(model, data):
    published = type(model).published(population_size=20, generations=3, random_state=0)
    assert type(published) is type(model)
    assert published.get_params() == clone(published).get_params()
    assert len(published.fit(*data).history_) == 3


def test_nothing_fitted_is_offered_before_fit(model):
    assert not [name for name in dir(model) if name[-1] == "_" != name[0] and hasattr(model, name)]
    for export in model.to_python, model.to_sympy:
        with pytest.raises(NotFittedError):
            export()


def test_no_private_name_of_scikit_learn_is_imported():
    imported = [
        f"{getattr(node, 'module', None) or ''}.{alias.name}".lstrip(".")
        for path in Path(skevo.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    assert "sklearn.base.BaseEstimator" in imported
    assert not [name for name in imported if name.startswith("sklearn") and "._" in name]


def test_imports_load_only_what_is_used(in_new_process):
    script = """
        import sys, skevo.search
        result = [name for name in ["sklearn"] if name in sys.modules]
        from skevo import NEATRegressor, PORTSRegressor
        result += [name for name in ["sympy", "matplotlib"] if name in sys.modules]
    """
    assert in_new_process(script) == []


def test_the_source_can_be_inspected(model):
    assert inspect.getsource(type(model)).startswith(f"class {type(model).__name__}(")


def test_every_documented_default_is_the_real_one(model):
    parameters = model.__doc__.partition("Attributes")[0]
    documented = dict(re.findall(r"^ *(\w+) : .*default=(.+)$", parameters, re.MULTILINE))
    defaults = type(model)().get_params()
    assert documented.keys() == defaults.keys()
    for name, text in documented.items():
        if name == "function_set":
            listed = re.search(r"From (.*?)\.", parameters, re.DOTALL)[1]
            assert text == "the first thirteen"
            assert defaults[name] == tuple(re.findall(r"\w+", listed)[:13])
        else:
            assert ast.literal_eval(text) == defaults[name], name
