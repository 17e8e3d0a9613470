import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from skevo.exports.sympy_form import to_sympy

from skevo.formulas.formula import evaluate, to_lines, to_text
from skevo.formulas.parsing import parse, written_name
from skevo.symbolic.front import formula_from_state, formula_to_state
from skevo.tables.table import Feature

FEATURES = [Feature("a", 0), Feature("rain '%'\n", 1), Feature("lambda", 2, category="M")]
NAMES = [written_name(feature) for feature in FEATURES]
X = np.random.default_rng(0).normal(size=(3, 20))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_text_source_sympy_and_state_are_one_formula(formulas, data):
    formula = data.draw(formulas)
    is_defined = np.all([np.abs(evaluate(part, X)) < 1e4 for part in formula.walk()], axis=0)
    assume(is_defined.any())
    inputs = X[:, is_defined]
    expected = evaluate(formula, inputs)

    reread = parse(to_text(formula, NAMES, 17), FEATURES)
    source = {"np": np, **dict(zip("uvw", inputs, strict=True))}
    symbols = sympy.symbols("u v w")
    function = sympy.lambdify(symbols, to_sympy(formula, dict(enumerate(symbols))))
    with np.errstate(all="ignore"):
        exec("\n".join(to_lines(formula, "uvw", lambda value: f"np.float64({value!r})")), source)
        assume(formula.variables or "pdiv" not in str(formula))
        for found in (evaluate(reread, inputs), source["y"], function(*inputs)):
            np.testing.assert_allclose(found + 0 * expected, expected, rtol=1e-9, atol=1e-9)
    assert formula_from_state(formula_to_state(formula), 3) == formula


@pytest.mark.parametrize(
    ("text", "size", "depth"),
    [("a", 1, 1), ("6.283*sqrt(a/a)", 6, 4), ("a + a - 2*a*a + 1", 11, 3), ("-a**2", 4, 3)],
)
def test_size_and_depth(text, size, depth):
    formula = parse(text, FEATURES)
    assert (formula.size, formula.depth) == (size, depth)


def test_a_negative_category_reads_back():
    features = [Feature("c", 0, category=-1)]
    assert parse(written_name(features[0]), features).operator == "variable"


def test_a_number_near_one_does_not_print_as_one():
    assert to_text(parse("1.00003*a", FEATURES), NAMES, 4) == "1.00003*a"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "z",
        "a +",
        "a ^ 2",
        "tan(a)",
        "sin(a, a)",
        "a.real",
        "open('f')",
        "1e999",
        "-" * 9000 + "a",
    ],
    ids=range(10),
)
def test_bad_text_is_refused(text):
    with pytest.raises(ValueError, match="The formula"):
        parse(text, FEATURES)


PIECES = [
    *"a()+-*/,.'\"\\\0[]{}:= \n1j",
    "**",
    "==",
    "sin",
    "1e308",
    "9" * 400,
    "None",
    "lambda",
    "é",
]


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_any_text_is_a_formula_or_a_value_error(text):
    try:
        formula = parse(text, FEATURES)
    except ValueError:
        return
    assert evaluate(formula, X).shape == (20,)
