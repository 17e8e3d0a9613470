import math

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from skevo.exports.sympy_expression import to_sympy
from skevo.formulas.evaluation import evaluate, to_statements
from skevo.formulas.formula import total, variable
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import to_text
from skevo.tables.features import Feature

FEATURES = [
    Feature("number", "a", (0.0,)),
    Feature("clip", "rain '%'\n", (-1.5, 2.0, 0.0)),
    Feature("indicator", "lambda", ("M",)),
]
NAMES = [feature.text for feature in FEATURES]
parse = Parser(NAMES).parse
X = np.random.default_rng(0).normal(size=(3, 20))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(data=st.data())
def test_text_source_and_sympy_are_one_formula(formulas, data):
    formula = data.draw(formulas)
    is_defined = np.all([np.abs(evaluate(part, X)) < 1e4 for part in formula.walk()], axis=0)
    assume(is_defined.any())
    inputs = X[:, is_defined]
    expected = evaluate(formula, inputs)

    reread = parse(to_text(formula, NAMES, 17))
    source = {"np": np, "math": math, **dict(zip("uvw", inputs, strict=True))}
    symbols = sympy.symbols("u v w")
    function = sympy.lambdify(symbols, to_sympy(formula, dict(enumerate(symbols))))
    with np.errstate(all="ignore"):
        exec(
            "\n".join(to_statements(formula, "uvw", "y", lambda value: f"np.float64({value!r})")),
            source,
        )
        assume(formula.variables or "pdiv" not in str(formula))
        for found in (evaluate(reread, inputs), source["y"], function(*inputs)):
            np.testing.assert_allclose(found + 0 * expected, expected, rtol=1e-9, atol=1e-9)
    assert parse(to_text(reread, NAMES)) == reread


@pytest.mark.parametrize(
    ("text", "size", "depth"),
    [("a", 1, 1), ("6.283*sqrt(a/a)", 6, 4), ("a + a - 2*a*a + 1", 11, 3), ("-a**2", 4, 3)],
)
def test_size_and_depth(text, size, depth):
    formula = parse(text)
    assert (formula.size, formula.depth) == (size, depth)


def test_every_kind_of_feature_reads_back():
    features = [Feature("indicator", "c", (value,)) for value in (-1, -999.5, True, "it's", 2**60)]
    features += [Feature("missing", "exp"), Feature("effect", "a b", ({},)), *FEATURES]
    parser = Parser([feature.text for feature in features])
    for index, feature in enumerate(features):
        assert parser.parse(f" {feature.text} ") == variable(index)


def test_a_sum_of_any_length_can_be_evaluated():
    assert evaluate(total([variable(0)] * 20_000), X) == pytest.approx(20_000 * X[0])


def test_a_number_near_one_does_not_print_as_one():
    assert to_text(parse("1.00003*a"), NAMES, 4) == "1.00003*a"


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
        "a + " * 400 + "a",
        "exp(" * 120 + "a" + ")" * 120,
    ],
    ids=range(12),
)
def test_bad_text_is_refused(text):
    with pytest.raises(ValueError, match="The formula"):
        parse(text)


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
        formula = parse(text)
    except ValueError:
        return
    assert evaluate(formula, X).shape == (20,)
