"""What a fit minimises. To add a loss, add a row to `LOSSES`; all estimators then take its name."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from skevo.checks.parameters import ParameterError, check_real
from skevo.formulas.algebra import simplify
from skevo.formulas.functions import Function
from skevo.formulas.parsing import LONGEST_SETTING, Parser
from skevo.formulas.source import Source
from skevo.losses.expression import LossText, PositiveMeanLoss
from skevo.losses.loss import Loss
from skevo.losses.residual import ABSOLUTE_ERROR, SQUARED_ERROR, ResidualLoss, pinball

_parse = Parser(["y", "prediction"]).parse
LOSSES: dict[str, Loss | LossText] = {
    "squared_error": SQUARED_ERROR,
    "absolute_error": ABSOLUTE_ERROR,
    "poisson": PositiveMeanLoss(
        "poisson", _parse("2*(y*rlog(y) - y*log(prediction) - y + prediction)"), allows_zero=True
    ),
    "gamma": PositiveMeanLoss("gamma", _parse("2*(log(prediction/y) + y/prediction - 1)")),
}

# Its second derivative must stay short enough for the kernels.
LARGEST_LOSS = 60
_RAREST_QUANTILE = 1e-6

__all__ = ["LOSSES", "Loss", "LossText", "ResidualLoss", "read_loss"]


def read_loss(
    text: Any,
    quantile: Any = None,
    defined: Iterable[Function] = (),
    named: Mapping[str, Loss | LossText] = LOSSES,
) -> Loss | LossText:
    """Look a name up, or read an expression of `y` and `prediction`. `for_target` completes it."""
    names = [*named, "quantile"]
    if not isinstance(text, str) or (text.isidentifier() and text not in names):
        raise ParameterError(
            f"loss must be one of {', '.join(map(repr, names))}, or an expression of y and "
            f"prediction such as 'abs(y - prediction)', not {text!r:.80}."
        )
    if text == "quantile" or quantile is not None:
        quantile = check_real("quantile", quantile, _RAREST_QUANTILE, 1 - _RAREST_QUANTILE)
    if text == "quantile":
        return pinball(quantile)
    if text in named:
        return named[text]
    source = Source("loss", text, LONGEST_SETTING)
    parser = Parser(["y", "prediction"], defined, "name")
    expression = parser.parse(source).written_out()
    if next(islice(expression.walk(), LARGEST_LOSS, None), None):
        raise source.error(f"it has more than {LARGEST_LOSS} nodes.", 0)
    if (simplified := simplify(expression)).variables != [0, 1]:
        raise source.error("it has no minimum to seek, unless it uses both y and prediction.", 0)
    for loss, spelling in (SQUARED_ERROR, "({})**2"), (ABSOLUTE_ERROR, "abs({})"):
        for difference in "y - prediction", "prediction - y":
            if simplified == simplify(parser.parse(spelling.format(difference))):
                return loss
    return LossText(text, expression)
