"""pint itself checks that each formula, with its constants' units, has the target's unit."""

import re

import numpy as np
import pint
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import skevo
from skevo import PORTSRegressor
from skevo.formulas.formula import Formula
from skevo.formulas.functions import DEFAULT_FUNCTIONS

REGISTRY = pint.UnitRegistry()
ONE = REGISTRY.Unit("")


def is_same(unit, other):
    ratio = (1.0 * unit / other).to_base_units()
    return ratio.magnitude == pytest.approx(1) and all(
        abs(power) < 1e-6 for _, power in ratio.unit_items()
    )


def unit_of(model):
    """Yield the formula's unit, for each sound way of matching `constants_` to its numbers."""
    formula, table = model._front.entry.formula, model._table
    rows = list(model.constants_.itertuples())

    def visit(part: Formula, listed):
        if part.operator == "variable":
            return REGISTRY.Unit(model.units.get(table.features[int(part.value)].column, ""))
        if part.operator == "number":
            return next(listed)
        units = [visit(operand, listed) for operand in part.operands]
        if part.operator in ("mul", "div", "pdiv"):
            return units[0] * units[1] ** (1 if part.operator == "mul" else -1)
        if part.operator in ("pow", "sqrt") and part.operands[-1].operator == "number":
            return units[0] ** (part.operands[1].value if part.operator == "pow" else 0.5)
        if part.operator == "sqrt":
            return units[0] ** 0.5
        if not is_same(units[0], units[-1]):
            raise pint.DimensionalityError(*units)
        if part.operator not in ("add", "sub", "neg", "abs") and not is_same(units[0], ONE):
            raise pint.DimensionalityError(units[0], ONE)
        return units[0]

    def assignments(numbers, rows):
        """Match the rows, in order, to numbers of the same value in every way."""
        if not numbers:
            yield from [[]] * (not rows)
            return
        if rows and rows[0].value == numbers[0]:
            for rest in assignments(numbers[1:], rows[1:]):
                yield [REGISTRY.Unit(rows[0].unit), *rest]
        for rest in assignments(numbers[1:], rows) if len(numbers) > len(rows) else ():
            yield [ONE, *rest]

    for listed in assignments(formula.numbers.tolist(), rows):
        try:
            yield visit(formula, iter(listed))
        except pint.DimensionalityError:
            continue


UNITS = ["m", "km", "s", "kg", "m/s", "N", "J", "deg", "%", ""]


@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    seed=st.integers(0, 99),
    units=st.lists(st.sampled_from(UNITS), min_size=4, max_size=4),
    is_published=st.booleans(),
)
def test_every_formula_on_the_front_is_sound(table, seed, units, is_published):
    X = table(n_rows=100, seed=seed)
    y = X.eval(["a*b + c", "sin(a)*sqrt(b)", "a**1.3/(b + c)", "exp(-a/b) + 1"][seed % 4])
    y += np.random.default_rng(seed).normal(0, 0.03 * (seed % 3), len(X))
    make = PORTSRegressor.published if is_published else PORTSRegressor
    model = make(units=dict(zip(X, units, strict=False)), target_unit=units[-1], generations=25)
    model.set_params(random_state=seed).fit(X, y)
    for row in map(model.select, range(len(model.pareto_front_))):
        assert any(is_same(unit, REGISTRY.Unit(units[-1])) for unit in unit_of(row)), row.formula_


@pytest.mark.parametrize(
    ("units", "target", "law", "formula", "carried"),
    [
        (["kg", "m/s", "(m/s^2)^2"], "J", "0.5*a*b**2", "0.5*a*b**2", ["dimensionless"]),
        (["m", "", ""], "s", "2.006*sqrt(a)", "2.006*sqrt(a)", ["s/m**0.5"]),
        (["m", "km/h", ""], "s", "3.6*a/b", "3.6*a/b", ["s*km/m/h"]),
        (["s", "", ""], "V", "4.2*exp(-0.3*a)", "4.2*exp(-0.3*a)", ["V", "1/s"]),
        (["kg", "m/s", ""], "J", "a*b", "1*a*b", ["J*s/kg/m"]),
        (["degC", "", ""], "m", "2.5*a + 7", "2.5*a + 7", ["m/Δ°C", "m"]),
    ],
)
def test_a_constant_shows_the_unit_that_it_carries(table, units, target, law, formula, carried):
    X = table()
    model = PORTSRegressor(units=units, target_unit=target, random_state=0).fit(X, X.eval(law))
    assert model.formula_ == formula
    assert list(map(REGISTRY.Unit, model.constants_.unit)) == list(map(REGISTRY.Unit, carried))


def test_groups_find_a_law_of_seven_columns_in_few_noisy_rows(regressor, table, tmp_path):
    X = table("rho v L mu g area idle", 60, high=3)
    units = ["kg/m**3", "m/s", "m", "Pa*s", "m/s**2", "m**2", "K"]
    y = X.eval("rho*v**2*area*(1 + 24*mu/(rho*v*L))*exp(-0.2*g*L/v**2)")
    y *= np.random.default_rng(0).normal(1, 0.01, len(X))
    model = regressor(units=units, target_unit="N", random_state=0).fit(X, y)
    assert (model.constants_.unit == "dimensionless").all() and model.complexity_ <= 26
    assert model.score(X, y) > 0.999
    skevo.save(model, tmp_path / "model.json")
    loaded = skevo.load(tmp_path / "model.json").set_params(warm_start=True, generations=301)
    assert loaded.constants_.equals(model.constants_) and loaded.fit(X, y).score(X, y) > 0.999


def test_a_template_and_a_users_function_have_units(table):
    X = table()
    model = PORTSRegressor(
        template="{A}*gauss((a - {centre})/{width}) + {f}(b, c)",
        function_set=(*DEFAULT_FUNCTIONS, "gauss(x) = exp(-x**2)"),
        units={"a": "nm", "b": "mV", "c": ""},
        target_unit="mV",
        random_state=0,
    ).fit(X, X.eval("6*exp(-((a - 2.5)/0.8)**2) + b/c"))
    assert model.formula_ == "6*gauss((a - 2.5)/0.8) + b/c"
    assert model.constants_.unit.to_dict() == {"A": "mV", "centre": "nm", "width": "nm"}


def test_a_part_carries_its_own_unit_and_leaves_the_form_alone(table):
    X = table()
    model = PORTSRegressor(template="{A}*sin(a) + {f}(b, c)", target_unit="kg", random_state=0)
    assert model.fit(X, X.eval("3*sin(a) + b*c")).formula_ == "3*sin(a) + 1*b*c"
    assert model.constants_.unit.tolist() == ["kg", "kg"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"units": {"a": "metr"}}, "'metr', cannot be read as a unit"),
        ({"units": {"a": "m/("}}, "cannot be read as a unit"),
        ({"units": {"a": "m**9**9**9**9"}}, "cannot be read as a unit"),
        ({"units": {"a": "m*" * 200}}, "longer than 200"),
        ({"units": {"z": "m"}}, "'z' is an unknown column"),
        ({"units": {"a": 3}}, "must be text"),
        ({"template": "0.5*a*b"}, "character 1: what begins here cannot have the target's unit"),
        ({"template": "{k}*(a + b)"}, "character 10: what begins here cannot have the unit of"),
        ({"template": "{k}*exp(a)"}, "character 9: what begins here has a unit, which exp"),
    ],
    ids=range(9),
)
def test_bad_units_are_refused(table, parameters, message):
    model = PORTSRegressor(**{"units": {"a": "kg", "b": "m/s"}, "target_unit": "J"} | parameters)
    with pytest.raises(ValueError, match=re.escape(message)):
        model.fit(X := table(), X.a)
