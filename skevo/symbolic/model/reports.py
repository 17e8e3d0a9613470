"""The text and the tables that an estimator shows of its front."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from skevo.base.fitted import Fitted
from skevo.exports.latex import to_latex
from skevo.formulas.printing import to_text
from skevo.symbolic.model.constants import Constant
from skevo.symbolic.model.front import Front


class FormulaText(str):
    """A formula's text, which a notebook shows as typeset maths."""

    typeset: Callable[[], str]

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self.typeset()}$"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def front_of(fitted: Fitted) -> Front:
    assert isinstance(fitted.model, Front)
    return fitted.model


def formula_text(fitted: Fitted) -> FormulaText:
    formula = front_of(fitted).entry.rounded
    text = FormulaText(to_text(formula, fitted.table.texts))
    text.typeset = partial(to_latex, formula, fitted.table.features)
    return text


def front_table(fitted: Fitted) -> pd.DataFrame:
    front = front_of(fitted)
    rows = [
        (
            entry.formula.size,
            entry.loss,
            to_text(entry.rounded, fitted.table.texts),
            entry.criterion,
        )
        for entry in front.entries
    ]
    table = pd.DataFrame(rows, columns=["complexity", "loss", "formula", "criterion"])
    return table.assign(chosen=table.index == front.chosen)


def constants_table(fitted: Fitted) -> pd.DataFrame:
    table = pd.DataFrame(front_of(fitted).entry.constants, columns=Constant._fields)
    table = table.astype({"value": float, "std_error": float}).set_index("name")
    return table if table["unit"].any() else table.drop(columns="unit")
