"""Intervals are sound, and the estimated size is the printed one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.formulas.algebra import simplify
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import call, variable
from skevo.formulas.parsing import Parser
from skevo.kernels.jit import kernel
from skevo.trees.attributes import ATTRIBUTES, Attributes, derive_attributes
from skevo.trees.encoding import to_formula, to_tree
from skevo.trees.intervals import formula_range
from skevo.trees.program import Program, clear, emit_subtree

BOX = np.array([[-1.5, 2.0], [0.25, 3.0], [-4.0, 0.0]])
GRID = np.array(np.meshgrid(*[np.linspace(*ends, 15) for ends in BOX])).reshape(3, -1)
parse = Parser("abc").parse


@kernel
def derive(tree, program, attributes):
    clear(program)
    root = emit_subtree(program, tree, 0, False)
    derive_attributes(program, attributes, 0)
    return root


def attributes_of(formula, is_scaled=False):
    tree = to_tree(formula)
    inputs = np.array(
        [(*ends, False, False, 1, 1, is_scaled, is_scaled) for ends in BOX], ATTRIBUTES
    )
    program = Program.with_room(len(tree))
    attributes = Attributes.with_room(inputs, program)
    return attributes.of_code[derive(tree, program, attributes)]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(data=st.data())
def test_a_finite_interval_holds_every_value(formulas, data):
    formula = data.draw(formulas)
    values, own = evaluate(formula, GRID), attributes_of(formula)
    for low, high in (own["low"], own["high"]), formula_range(formula, BOX):
        slack = 1e-3 * (1 + np.abs(values))
        assert np.isnan(low) or ((low - slack <= values) & (values <= high + slack)).all()


@pytest.mark.parametrize(
    ("text", "ends"),
    [("a**2", (0, 4)), ("1/b + c", (-11 / 3, 4)), ("1/a", [np.nan] * 2), ("log(-c)", [np.nan] * 2)],
)
def test_intervals_are_tight_and_show_poles(text, ends):
    own = attributes_of(parse(text))
    np.testing.assert_allclose([own["low"], own["high"]], ends, rtol=1e-6)
    np.testing.assert_allclose(formula_range(parse(text), BOX), ends)


@pytest.mark.parametrize(
    "text",
    [
        *("a", "a*b", "tanh(0.3*a + 0.2)", "tanh(0.3*a + 0.7*b + 0.2)", "abs(a + 0.4)"),
        *("(a + 0.3)**2", "(a + 0.3)*(b + 0.6)", "(a + 0.2)/(b + 4.1)", "log(b + 4.1)"),
        *("sin(0.3*a + 0.1)*(c + 0.8)", "sqrt(b + 4.1)", "max(a, 0.3*b)", "a*(tanh(b) + 0.4)"),
    ],
)
def test_the_estimated_size_of_a_term_is_its_printed_size(text):
    own = attributes_of(parse(text), is_scaled=True)
    scaled = [call("div", call("sub", variable(i), 0.37 + i), 1.9 + i) for i in range(3)]
    printed = simplify(call("add", call("mul", 1.7, parse(text).substitute(scaled)), 0.9))
    assert printed.size == own["size"] + 4  # A weight, an intercept and their two operators.


@settings(derandomize=True, deadline=None, max_examples=200)
@given(data=st.data())
def test_a_tree_has_its_formulas_values(formulas, data):
    formula = data.draw(formulas)
    X = np.random.default_rng(0).uniform(0.5, 2, (3, 20))
    is_tame = np.all([abs(evaluate(part, X)) < 30 for part in formula.walk()], axis=0)
    found = evaluate(to_formula(to_tree(formula)), X)
    is_tame &= np.isfinite(found)  # A real power is spelled with a logarithm.
    np.testing.assert_allclose(found[is_tame], evaluate(formula, X)[is_tame], 1e-3, 1e-3)
