import numpy as np
import pytest

from skevo.formulas.evaluation import evaluate
from skevo.formulas.parsing import Parser
from skevo.kernels.threads import Threads
from skevo.symbolic.strategies.least_squares import weighted_terms
from skevo.symbolic.strategies.product_law import ProductLawStrategy
from skevo.symbolic.strategies.sum_law import SumLawStrategy
from skevo.trees.encoding import to_tree
from skevo.trees.flat import stack
from skevo.trees.symbols import CONSTANT

RNG = np.random.default_rng(0)
X = a, b, c = RNG.uniform(1, 3, (3, 90))
Y = (np.tanh(0.4 * a - 0.3 * b) + 2) * np.exp(0.2 * c * c) + RNG.normal(0, 0.05, 90)
WEIGHT = RNG.uniform(0.5, 2, 90)


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (SumLawStrategy, "tanh(0.5*a - 0.2*b + 0.1)*exp(0.3*c) + (c + 0.4)**2/(b + 7)"),
        (ProductLawStrategy, "(tanh(0.5*a - 0.2*b) + 1.5)*(c**2 + 9)"),
    ],
)
def test_the_jacobian_matches_finite_differences(start, kind, text, loss):
    strategy = start(kind, X, Y, WEIGHT, loss=loss, parsimony=0)
    design, row = strategy.design, np.zeros(1, np.int64)
    (tree,) = trees = stack([to_tree(Parser("abc").parse(text))], strategy.grammar.max_size)
    with Threads() as threads:
        strategy.fitter.screen(trees, row, design, 1.0, threads)
        # With a bar that cannot be met, it stops at its first step, and keeps the products there.
        strategy.fitter.fit_constants(trees, row, design, np.full(1, -np.inf), threads)
    memory, terms = strategy.fitter._optimisers[0], list(weighted_terms(tree))
    count = 1 + len(terms) + np.sum(tree["symbol"][: tree[0]["size"] - 1] == CONSTANT)

    def values(place=0, step=0.0):
        moved = tree.copy()
        moved["value"][place] += step
        return evaluate(strategy.weighted_sum(moved), design.inputs.astype(float))

    slopes = [
        (values(at, 2**-9) - values(at, -(2**-9))) * 2**8 for at in memory.parameters.places[:count]
    ]
    residuals, weight = design.target - values(), design.columns[-1].astype(float) ** 2
    if loss == "absolute_error":
        smallest = abs(memory.jacobian.loss.inputs[1, :90]).min()
        weight = weight * (weight @ abs(residuals)) / np.maximum(abs(residuals), smallest)
    columns = np.array([*slopes, residuals])
    expected = (columns * weight) @ columns.T
    scale = np.sqrt(np.outer(*[np.diag(expected)] * 2))
    assert count > 6
    assert np.tril(
        (memory.parameters.products[: count + 1, : count + 1] - expected) / scale
    ) == pytest.approx(0, abs=5e-3)
