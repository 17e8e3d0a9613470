"""Write a fitted model in the language that the user names."""

from typing import Any

from skevo.exports.predictor import Predictor
from skevo.exports.python import python_module


def source(predictor: Predictor, language: str, output: str = "class", of: Any = None) -> str:
    if language != "python":
        raise ValueError(f"language must be 'python', not {language!r}.")
    return python_module(predictor)
