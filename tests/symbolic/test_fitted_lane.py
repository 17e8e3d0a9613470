"""Screening, refinement, ranges and mutation, against NumPy."""

import numpy as np
import pytest

from skevo.base.protocols import TrainingRows
from skevo.formulas.formula import evaluate
from skevo.formulas.parsing import parse
from skevo.kernels.threads import Threads
from skevo.search import PORTS
from skevo.search.loop import Evolution, Settings
from skevo.symbolic.strategies.product_law import ProductLawLane, SumLawLane, TableLane
from skevo.symbolic.strategies.strategy import Options, stack
from skevo.tables.table import Feature
from skevo.trees.encoding import to_tree
from skevo.trees.flat import from_symbols
from skevo.trees.symbols import DEFAULT_FUNCTIONS, function_symbols

FEATURES = [Feature(name, column) for column, name in enumerate("abc")]
RNG = np.random.default_rng(0)
X = a, b, c = RNG.uniform(1, 3, (3, 90))
NOISE, WEIGHT = RNG.normal(size=90), RNG.uniform(0.5, 1.5, 90)


def lane_for(reading, y, loss="squared_error", constant_steps=10):
    options = Options(tuple(function_symbols(DEFAULT_FUNCTIONS)), 60, 10, loss, 1.0, constant_steps)
    return reading(TrainingRows(X, y, WEIGHT / WEIGHT.mean(), 90.0), options)


def fitted(lane, text):
    trees = stack([to_tree(parse(text, FEATURES), lane.grammar.arity)], lane.grammar.max_size)
    with Threads() as threads:
        lane.losses(trees, np.zeros(1, np.int64), threads)
    return lane.read(trees[0])


def test_weights_are_those_of_weighted_least_squares_and_idle_terms_go():
    y = 2 * a * b - 3 * np.sin(c) + 1 + 0.01 * NOISE
    formula = fitted(lane_for(SumLawLane, y), "a*b + sin(c) - a*b + log(a - 9) + 7")
    design = np.column_stack([a * b, np.sin(c), np.ones(90)])
    weights = np.linalg.lstsq(design * WEIGHT[:, None] ** 0.5, y * WEIGHT**0.5)[0]
    np.testing.assert_allclose(evaluate(formula, X), design @ weights, rtol=1e-5)
    assert fitted(lane_for(SumLawLane, 2 * a), "a + b + tanh(c)").variables == [0]


def test_inner_constants_are_fitted():
    y = 4 * np.tanh(0.7 * a - 0.4 * b) + 2 / (c + 0.6)
    start = "tanh(0.5*a - 0.5*b) + 1/(c + 0.5)"
    np.testing.assert_allclose(evaluate(fitted(lane_for(SumLawLane, y), start), X), y, atol=1e-4)
    unfitted = fitted(lane_for(SumLawLane, y, constant_steps=0), start)
    assert np.abs(evaluate(unfitted, X) - y).max() > 1e-2


def test_a_product_gets_every_exponent_at_once():
    y = -3 * a**2 / np.sqrt(b * (c + 0.8))
    np.testing.assert_allclose(
        evaluate(fitted(lane_for(ProductLawLane, y), "c + 1"), X), y, rtol=1e-3
    )


def test_absolute_error_ignores_outliers():
    y = 2 * a + 500 * (np.arange(90) < 8)
    formula = fitted(lane_for(SumLawLane, y, "absolute_error"), "a + 1")
    np.testing.assert_allclose(evaluate(formula, X), 2 * a, atol=0.05)


def test_a_table_formula_has_no_pole_in_or_near_the_range():
    lane = lane_for(TableLane, 1 / (a - 0.9))
    # The lane's inputs are standardised, so this divisor passes 0.
    assert fitted(lane, "1/a + pdiv(1, a) + rlog(a)").variables == []
    assert fitted(lane, "1/(a + 3.5)").variables == [0]


@pytest.mark.parametrize("reading", [TableLane, SumLawLane, ProductLawLane])
def test_evolved_trees_are_well_formed_and_their_errors_true(reading):
    lane = lane_for(reading, a * np.exp(-b) * (1.5 + np.sin(3 * c)) + 0.001 * NOISE)
    evolution = Evolution(
        lane, PORTS(0.2, 0.5), Settings(100, 3, n_survivors=10, mutant_share=0.7), 0
    )
    with Threads() as threads:
        evolution.step(threads)
        at_first = lane.unexplained
        for _ in range(14):
            evolution.step(threads)
    for tree in evolution.population.trees:
        nodes = tree[: tree[0]["size"]]
        if len(nodes):
            assert (
                from_symbols(nodes["symbol"], nodes["value"], lane.grammar.arity) == nodes
            ).all()
    *inputs, target, root_weight = lane.sample.columns.astype(float)
    residuals = target - root_weight * evaluate(lane.weighted_sum(lane.best_tree), np.array(inputs))
    assert lane.unexplained == pytest.approx(residuals @ residuals, rel=1e-2, abs=1e-5)
    assert lane.unexplained < at_first
