import numpy as np
import pytest

from skevo import PORTSRegressor
from skevo.formulas.formula import call, variable
from skevo.formulas.terms import unguarded
from skevo.symbolic.selection.guards import Guards

X = np.linspace(0.1, 3, 80)
LINE = call("sub", call("mul", 2.0, variable(0)), 1.0)


def test_a_formula_that_goes_negative_gets_a_floor_that_comes_off_again(rows_of):
    guards = Guards(rows_of(X[:, None], 2 * X), PORTSRegressor()._settings())
    guarded = guards.around(LINE, unexplained=0.3)
    assert guarded == call("max", LINE, 0.0) and unguarded(guarded) == LINE
    assert unguarded(call("max", LINE, 0.0)) != LINE


def test_a_law_needs_no_guard_beyond_the_rows(rows_of):
    law = call("exp", call("mul", 3.0, variable(0)))
    guards = Guards(rows_of(X[:, None], np.exp(3 * X)), PORTSRegressor()._settings())
    assert guards.around(law, unexplained=1e-4) == law
    assert guards.around(law, unexplained=0.3).operator == "min"


def test_a_fitted_bound_is_a_constant_however_round():
    given = {"function_set": ("add", "mul", "max"), "initial_formulas": ("max(2.1*x0, 3.2)",)}
    model = PORTSRegressor(random_state=0, **given).fit(X[:, None], np.maximum(2.37 * X, 3.3))
    assert model.constants_["value"].tolist() == pytest.approx([2.37, 3.3])
    assert model.terms(X[:, None])["term"].tolist() == ["max(2.37*x0, 3.3)"]
