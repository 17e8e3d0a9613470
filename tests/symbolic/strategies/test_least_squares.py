"""Screening, constant fitting and mutation, against NumPy."""

import numpy as np
import pytest

from skevo.formulas.evaluation import evaluate
from skevo.formulas.parsing import Parser
from skevo.kernels.threads import Threads
from skevo.symbolic.strategies import all_strategies
from skevo.symbolic.strategies.product_law import ProductLawStrategy
from skevo.symbolic.strategies.sum_law import SumLawStrategy
from skevo.symbolic.strategies.table import TableStrategy
from skevo.trees.encoding import to_tree
from skevo.trees.flat import from_symbols, stack

RNG = np.random.default_rng(0)
X = a, b, c = RNG.uniform(1, 3, (3, 90))
NOISE, WEIGHT = RNG.normal(size=90), RNG.uniform(0.5, 1.5, 90)


@pytest.fixture
def strategy_for(start):
    def make(kind, y, loss="squared_error", constant_steps=10, **others):
        return start(kind, X, y, WEIGHT, loss=loss, constant_steps=constant_steps, **others)

    return make


def fitted(strategy, text):
    trees = stack([to_tree(Parser("abc").parse(text))], strategy.grammar.max_size)
    with Threads() as threads:
        strategy.losses(trees, np.zeros(1, np.int64), threads)
    return strategy.read(trees[0])


def test_weights_are_those_of_weighted_least_squares_and_idle_terms_go(strategy_for):
    y = 2 * a * b - 3 * np.sin(c) + 1 + 0.01 * NOISE
    formula = fitted(strategy_for(SumLawStrategy, y), "a*b + sin(c) - a*b + log(a - 9) + 7")
    design = np.column_stack([a * b, np.sin(c), np.ones(90)])
    weights = np.linalg.lstsq(design * WEIGHT[:, None] ** 0.5, y * WEIGHT**0.5)[0]
    np.testing.assert_allclose(evaluate(formula, X), design @ weights, rtol=1e-5)
    assert fitted(strategy_for(SumLawStrategy, 2 * a), "a + b + tanh(c)").variables == [0]


def test_inner_constants_are_fitted(strategy_for):
    y = 4 * np.tanh(0.7 * a - 0.4 * b) + 2 / (c + 0.6)
    start = "tanh(0.51*a - 0.51*b) + 1/(c + 0.51)"  # A whole number or a half would be held.
    np.testing.assert_allclose(
        evaluate(fitted(strategy_for(SumLawStrategy, y), start), X), y, atol=1e-4
    )
    unfitted = fitted(strategy_for(SumLawStrategy, y, constant_steps=0), start)
    assert np.abs(evaluate(unfitted, X) - y).max() > 1e-2


def test_a_product_gets_every_exponent_at_once(strategy_for):
    y = -3 * a**2 / np.sqrt(b * (c + 0.8))
    np.testing.assert_allclose(
        evaluate(fitted(strategy_for(ProductLawStrategy, y), "c + 1"), X), y, rtol=1e-3
    )


def test_absolute_error_ignores_outliers(strategy_for):
    y = 2 * a + 500 * (np.arange(90) < 8)
    formula = fitted(strategy_for(SumLawStrategy, y, "absolute_error"), "a + 1")
    np.testing.assert_allclose(evaluate(formula, X), 2 * a, atol=0.05)


def test_a_table_formula_has_no_pole_in_or_near_the_range(strategy_for):
    strategy = strategy_for(TableStrategy, 1 / (a - 0.9))
    # The strategy's inputs are standardised, so this divisor passes 0.
    assert fitted(strategy, "1/a + pdiv(1, a) + rlog(a)").variables == []
    assert fitted(strategy, "1/(a + 3.5)").variables == [0]


@pytest.mark.parametrize("kind", [TableStrategy, SumLawStrategy, ProductLawStrategy])
def test_evolved_trees_are_well_formed_and_their_errors_true(strategy_for, kind):
    y = a * np.exp(-b) * (1.5 + np.sin(3 * c)) + 0.001 * NOISE
    strategy = strategy_for(kind, y, population_size=100)
    evolution = strategy.evolution
    with Threads() as threads:
        evolution.step(strategy, threads)
        at_first = strategy.unexplained
        for _ in range(14):
            evolution.step(strategy, threads)
    for tree in evolution.population.trees:
        nodes = tree[: tree[0]["size"]]
        if len(nodes):
            assert (
                from_symbols(nodes["symbol"], nodes["value"], strategy.grammar.arity) == nodes
            ).all()
    *inputs, target, root_weight = strategy.design.columns.astype(float)
    residuals = target - root_weight * evaluate(
        strategy.weighted_sum(strategy.best_tree), np.array(inputs)
    )
    assert strategy.unexplained == pytest.approx(residuals @ residuals, rel=1e-2, abs=1e-5)
    assert strategy.unexplained < at_first


@pytest.mark.parametrize("kind", all_strategies(), ids=lambda kind: kind.name)
def test_giving_candidates_changes_nothing(strategy_for, kind):
    asked, left_alone = (strategy_for(kind, a * np.sin(2 * b) + NOISE / 9 + 4) for _ in range(2))
    with Threads() as threads:
        for _ in range(8):
            asked.step(threads), left_alone.step(threads)
            formulas = asked.candidates(getattr(asked, "rows", None))
    assert formulas
    assert formulas == left_alone.candidates(getattr(left_alone, "rows", None))


def test_recombination_samples_fragments_from_the_donors(strategy_for):
    functions = ("add", "mul", "sin")
    strategy = strategy_for(SumLawStrategy, a + np.tanh(b), function_set=functions, mutant_share=0)
    # No random tree can hold a function from outside the set, so it can only be inherited.
    strategy.donors = lambda: [to_tree(Parser("abc").parse("tanh(b) + c"))] * 40
    with Threads() as threads:
        for _ in range(4):
            strategy.evolution.step(strategy, threads)
    assert "tanh" in {part.operator for part in strategy.best_formula().walk()}


def test_variable_projection_follows_a_narrow_valley(strategy_for):
    y = 12 * (np.exp(-0.4 * a) - np.exp(-2.3 * a))
    formula = fitted(strategy_for(SumLawStrategy, y, parsimony=0), "exp(-0.2*a) + exp(-1.1*a)")
    np.testing.assert_allclose(evaluate(formula, X), y, atol=2e-3)


def test_the_table_strategy_lowers_its_limit_if_its_tree_is_written_too_deep(strategy_for):
    strategy = strategy_for(TableStrategy, a + NOISE, max_depth=5)
    strategy.best_formula = lambda: Parser("abc").parse("sin(sin(sin(sin(sin(a)))))")
    strategy.learn_from([strategy])
    assert strategy.design.limits.max_depth == 4
