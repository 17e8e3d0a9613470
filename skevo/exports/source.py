"""Write a fitted model in the language that the user names."""

from typing import Any

import numpy as np

from skevo.checks.parameters import check_choice
from skevo.exports.c import c_source
from skevo.exports.excel import excel_formula
from skevo.exports.predictor import Predictor
from skevo.exports.python import python_module
from skevo.exports.sql import sql_expression
from skevo.tables.labels import as_keys

# These define a function for each output, and those are one expression.
_PROGRAMS = {"c": c_source, "python": python_module}
_EXPRESSIONS = {"sql": sql_expression, "excel": excel_formula}


def source(predictor: Predictor, language: str, output: str = "class", of: Any = None) -> str:
    check_choice("language", language, [*_PROGRAMS, *_EXPRESSIONS])
    check_choice("output", output, ["class", "probability", "log_odds"])
    if output != "class" or of is not None:
        if predictor.classes is None:
            raise ValueError("output and of are for classifiers. A regressor has one prediction.")
        if language in _PROGRAMS:
            raise ValueError(
                f"output and of are for 'sql' and 'excel'. The source in {language!r} defines "
                "predict, predict_proba and decision_function."
            )
    if language in _PROGRAMS:
        return _PROGRAMS[language](predictor)
    if predictor.is_network:
        raise ValueError(
            f"A network is too large for one expression in {language!r}. Export it as 'c' or "
            "'python', or fit a formula, as skevo's PORTS estimators do."
        )
    return _EXPRESSIONS[language](predictor, output, _class_index(predictor.classes, output, of))


def _class_index(classes: Any, output: str, of: Any) -> int:
    if output == "class":
        if of is not None:
            raise ValueError("of needs output='probability' or output='log_odds'.")
        return 0
    if of is None and len(classes) == 2:
        return 1
    for index, label in enumerate(classes):
        if np.ndim(of) == 0 and label == of:
            return index
    raise ValueError(f"of must be one of the classes, {as_keys(classes)}, not {of!r}.")
