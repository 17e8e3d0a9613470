import shutil
import subprocess

import numpy as np
import pytest

from skevo import PORTSRegressor
from skevo.exports.latex import to_latex
from skevo.formulas.definitions import define
from skevo.formulas.formula import variable
from skevo.formulas.functions import BUILT_IN
from skevo.formulas.parsing import Parser
from skevo.tables.features import Feature

NAMES = ["a", "b", "rain_%", r"\input{x}", "$&#^~<>", "λ_Δµ°", "é-x'", "two\nlines", "''"]
FEATURES = [Feature("number", name, (0.0,)) for name in NAMES]
FEATURES += [Feature("indicator", "sex", ("}M",)), Feature("missing", "a_b")]
PARSER = Parser([feature.text for feature in FEATURES], define(["my_f(x) = x"]))


def latex(text):
    return to_latex(PARSER.parse(text), FEATURES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*pi*a/(b - 1)", r"\frac{2\,\pi\,A}{B - 1}"),
        ("a - (b - 1.5e-07)", r"A - \left(B - 1.5 \cdot 10^{-7}\right)"),
        ("-(a + b)*2", r"-\left(A + B\right) \cdot 2"),
        ("a*-3 + (-2)**a", r"A\,\left(-3\right) + {\left(-2\right)}^{A}"),
        ("(a/b)**2*sqrt(abs(a))", r"{\left(\frac{A}{B}\right)}^{2}\,\sqrt{\left|A\right|}"),
        ("my_f(max(a, b))", r"\mathrm{my\_f}\left(\max\left(A, B\right)\right)"),
        ("(sex == '}M')*'rain_%'", r"\left[\mathrm{sex} = \mathrm{\}M}\right]\,\mathrm{rain\_\%}"),
    ],
)
def test_brackets_and_names(text, expected):
    assert latex(text) == expected.replace("A", r"\mathrm{a}").replace("B", r"\mathrm{b}")


@pytest.mark.parametrize(("category", "shown"), [("v1.0", "v1.0"), (-999.0, "999"), (3, "3")])
def test_only_a_number_loses_its_point_and_zero(category, shown):
    text = to_latex(variable(0), [Feature("indicator", "a", (category,))])
    assert text.endswith(shown + r"}\right]")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="It needs LaTeX.")
def test_every_name_and_function_compiles_with_no_package(tmp_path):
    texts = [f"{feature.text}**2" for feature in FEATURES]
    texts += [f"{each.name}({', '.join('ab'[: each.arity])})" for each in BUILT_IN]
    body = "\n".join(rf"\[{latex(text)}\]" for text in texts)
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "all.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "all.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "all.pdf").exists()


def test_a_number_before_a_power_of_a_number_gets_a_dot():
    x = np.linspace(0, 3, 20)[:, None]
    model = PORTSRegressor(template="{a}*{b}**x0", random_state=0).fit(x, 3 * 2 ** x[:, 0])
    assert r"3 \cdot {2}^" in model.to_latex()
