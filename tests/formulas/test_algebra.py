import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.formulas.algebra import PLAIN, Idiom, simplify
from skevo.formulas.evaluation import evaluate
from skevo.formulas.factoring import cleared, shorten
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import to_text

parse = Parser("abc").parse


@pytest.mark.parametrize(
    ("text", "tidy"),
    [
        ("a*1 + 0*b", "a"),
        ("a + a - 2*a", "0"),
        ("(a*b*a)/(2*b)", "0.5*a**2"),
        ("2*sqrt(a)/sqrt(b)", "2*sqrt(a/b)"),
        ("3*(a - 2)/6 + 1", "0.5*a"),
        ("(2*a + 2*b)*(4*c - 8)", "8*(a + b)*(c - 2)"),
        ("0 - a + 1", "1 - a"),
        ("exp(1.7*log(a))", "a**1.7"),
        ("exp(a)**2*exp(-b)", "exp(2*a - b)"),
        ("log(3*a) - log(3)", "log(a)"),
        ("sin(a + pi/2)", "cos(a)"),
        ("tanh(-a)*cos(-b)", "-cos(b)*tanh(a)"),
        ("sqrt(a**2)", "sqrt(a**2)"),
        ("2.5*(a*b*c + 1.2)/c", "3/c + 2.5*a*b"),
        ("-a*(b - c)", "a*(c - b)"),
        ("a*b + a*c", "a*(b + c)"),
        ("b*exp(a)/(exp(2*a) + 1)", "b/(exp(-a) + exp(a))"),
        ("c**2*(a + b)/(b*(a + c**2/b))", "(a + b)/(a*b/c**2 + 1)"),
    ],
)
def test_reads_as_a_person_would_write_it(text, tidy):
    assert to_text(shorten(parse(text), PLAIN), "abc", 4) == tidy


def test_an_anchor_stays_whole():
    anchor = parse("a - 1e9")
    formula = simplify(parse("tanh(2*(a - 1e9) + 1)"), Idiom({anchor}))
    assert to_text(formula, "abc", 4) == "tanh(2*(a - 1e+09) + 1)"


@settings(derandomize=True, deadline=None, max_examples=600)
@given(data=st.data())
def test_values_are_kept_wherever_they_are_defined(formulas, data):
    formula = data.draw(formulas)
    X = np.random.default_rng(0).normal(size=(3, 40))
    is_tame = np.all([np.abs(evaluate(part, X)) < 1e4 for part in formula.walk()], axis=0)
    tidy = shorten(formula, PLAIN)
    expected = evaluate(formula, X)[is_tame]
    np.testing.assert_allclose(evaluate(tidy, X)[is_tame], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "tidy"), [("step(2 - 2*b/a)", "step(a - b)"), ("step(1 - a/c)", "step(1 - a/c)")]
)
def test_a_step_clears_only_positive_denominators(text, tidy):
    assert to_text(simplify(parse(text), Idiom(positive={parse("a")})), "abc") == tidy


@pytest.mark.filterwarnings("error")
def test_an_overflow_while_clearing_denominators_is_silent():
    assert float("inf") in cleared(parse("(1e200*a)**2/b + 1"), PLAIN).numbers
