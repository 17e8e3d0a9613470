import numpy as np
import pytest

from skevo.formulas.parsing import Parser
from skevo.symbolic.criteria.description_length import Prior, description_length, has_alias
from skevo.tables.evidence import with_evidence
from skevo.tables.frames import Frame
from skevo.tables.preparation import read_rows

X = np.random.default_rng(0).uniform(1, 5, (2, 100))
PRIOR = Prior.of(with_evidence(read_rows(Frame(X.T), X[0])))
parse = Parser("xy").parse


@pytest.mark.parametrize(
    ("likelier", "other"),
    [
        ("1.3*x**2", "1.3*x**2.1"),
        ("x*y", "1.3*x*y"),
        ("exp(1.3*x)", "tanh(1.3*x)"),
        ("x/(x + 1.3)", "tanh(1.3*x)"),
        ("exp(1.3*x)*log(y)", "exp(1.3*x*log(y))"),
        ("sin(3.3*x)", "sin(0.33*x)"),
        ("x + y", "x + y**0.5"),
        ("x**2 + y**2", "x**2 + y"),
        ("1.3/(x + 2.7)", "1.3/(x - 2.7)"),
        ("x**2 + 1.3*x + 0.2", "(x + 0.65)**2 - 0.2225"),
        ("3.1*exp(-0.7*(x - 6.2)**2)", "2.2e-11*exp(0.7*x*(12.4 - x))"),
    ],
)
def test_the_prior_is_a_scientists(likelier, other):
    first, second = (description_length(parse(text), PRIOR, X) for text in (likelier, other))
    assert first < second


def test_a_wave_too_fast_for_the_rows_is_an_alias():
    assert has_alias(parse("y + sin(173.3*x)"), X)
    assert not has_alias(parse("y + sin(17.3*x)"), X)
