import pickle

import numpy as np
import pytest
from scipy import special

from skevo.formulas.formula import call, variable
from skevo.formulas.functions import BUILT_IN
from skevo.kernels.threads import Threads
from skevo.losses import LOSSES
from skevo.trees.flat import Grammar
from skevo.trees.scoring import FusedScorer, Scorer
from skevo.trees.symbols import CONSTANT, FIRST_INPUT, SYMBOLS, arities

TWINS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pow": lambda a, b: np.exp(b * np.log(a)),  # The search takes no power of a negative base.
    "max": np.maximum,
    "min": np.minimum,
    "step": lambda a: np.heaviside(a, 0),
    "pdiv": lambda a, b: np.where(b == 0, 1, a / b),
    "rlog": lambda a: np.where(a == 0, 0, np.log(np.abs(a))),
}


def plain_values(nodes, X):
    symbol, _, value = next(nodes)
    if symbol >= CONSTANT:
        return np.full(X.shape[1], value, float) if symbol == CONSTANT else X[symbol - FIRST_INPUT]
    name, operands = BUILT_IN[symbol].name, range(BUILT_IN[symbol].arity)
    return (TWINS.get(name) or getattr(np, name, None) or getattr(special, name))(
        *[plain_values(nodes, X) for _ in operands]
    )


def random_trees(forest, names, n_trees, depth):
    arity = arities(3)
    symbols = [*map(SYMBOLS.get, names), *range(CONSTANT, len(arity))]
    grammar = Grammar.of(arity, symbols, CONSTANT, max_size=64, max_depth=6, initial_depth=depth)
    woods = forest(grammar, n_trees)
    woods.sow(range(n_trees))
    return woods.trees


def random_columns(n_rows, dtype):
    columns = np.random.default_rng(0).uniform(0.5, 2, (5, n_rows)).astype(dtype)
    columns[0, 0], columns[1] = 0, -columns[1]
    return columns


def both_ways(forest, names, n_trees, n_rows, dtype, loss, depth):
    trees, columns = random_trees(forest, names, n_trees, depth), random_columns(n_rows, dtype)
    kind = FusedScorer if dtype == np.float32 else Scorer
    with Threads(2) as threads:
        found = kind(columns, LOSSES[loss].of_predictions(1.0))(trees, np.arange(n_trees), threads)
    *_, y, weight = X = columns.astype(float)
    with np.errstate(all="ignore"):
        errors = np.abs([plain_values(iter(tree.tolist()), X) - y for tree in trees])
        expected = errors ** (2 if loss == "squared_error" else 1) @ weight
    return found, np.where(np.isfinite(expected), expected, np.inf)


@pytest.mark.parametrize("n_rows", [1, 33, 700])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_every_function_in_float64(forest, n_rows, loss):
    found, expected = both_ways(forest, SYMBOLS, 300, n_rows, np.float64, loss, 3)
    np.testing.assert_allclose(found, expected, rtol=1e-7)


def test_every_function_in_float32(forest):
    found, expected = both_ways(forest, SYMBOLS, 600, 300, np.float32, "absolute_error", 2)
    np.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_population_too_large_for_one_program(forest):
    found, expected = both_ways(forest, ["add", "mul"], 8000, 3, np.float64, "absolute_error", 6)
    np.testing.assert_allclose(found, expected, rtol=1e-7)


ARITHMETIC = ["add", "sub", "mul", "div", "square", "abs"]
# A sum takes the first two in its stride. The last ignores the prediction.
FUSED_LOSSES = [
    LOSSES["squared_error"].of_predictions(3.0),
    LOSSES["absolute_error"].of_predictions(0.7),
    call("abs", call("div", variable(1), variable(0))),
    call("square", variable(0)),
]


@pytest.mark.parametrize("n_rows", [1, 64, 700])
@pytest.mark.parametrize("loss", FUSED_LOSSES)
def test_fusing_changes_only_the_order_of_the_sum(forest, n_rows, loss):
    trees, rows = random_trees(forest, [*ARITHMETIC, "sin"], 4000, 6), np.arange(4000)
    columns = random_columns(n_rows, np.float32)
    fused, plain = (kind(columns, loss)(trees, rows, Threads()) for kind in (FusedScorer, Scorer))
    assert np.isfinite(plain).mean() > 0.5
    np.testing.assert_allclose(fused, plain, rtol=0 if n_rows == 1 else 2e-6)


@pytest.mark.parametrize("loss", FUSED_LOSSES[:3])
def test_a_sum_does_not_depend_on_the_other_trees(forest, loss):
    trees, rows = random_trees(forest, ARITHMETIC, 600, 5), np.arange(600)
    scorer, threads = FusedScorer(random_columns(600, np.float32), loss), Threads()
    alone = [scorer(trees, rows[row : row + 1], threads)[0] for row in rows]
    np.testing.assert_array_equal(scorer(trees, rows, threads), alone)


def test_a_used_scorer_pickles_without_its_scratch_memory(forest):
    trees, rows = random_trees(forest, ARITHMETIC, 50, 4), np.arange(50)
    scorer = FusedScorer(random_columns(10, np.float32), FUSED_LOSSES[0])
    unused, sums = pickle.dumps(scorer), scorer(trees, rows, Threads())
    assert pickle.dumps(scorer) == unused
    np.testing.assert_array_equal(pickle.loads(unused)(trees, rows, Threads()), sums)
