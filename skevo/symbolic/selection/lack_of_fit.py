"""Tell whether a short formula misses something that the best predictor shows to be there."""

import math

import numpy as np

from skevo.formulas.formula import Formula
from skevo.kernels.arrays import norm
from skevo.symbolic.constraints.laws import FEW_COLUMNS, MOST_NUMBERS, MOST_UNEXPLAINED
from skevo.symbolic.selection.judge import Judge

# These were chosen on the development halves of the tables and of the law suites.
# A formula may lack this much deviance for each further node of the best predictor, which may be
# luck.
_ALLOWED_LACK_PER_NODE = 1.2
# With at most so many further nodes, it may lack all that they add to the description length.
_FEW_NODES = 8
# So many nodes are few, if they may only have caught an outlier or two.
_NODES_FOR_OUTLIERS = 25
# It may lack this much more, for the luck of the search as a whole.
_SLACK = 16.0


def lack_of_fit(judge: Judge, formula: Formula, predictor: Formula) -> float:
    """Give the deviance that the predictor shows to be missing, beyond what chance allows."""
    deviance, lower = (judge.noise_and_deviance(each)[1] for each in (formula, predictor))
    gain = (deviance - lower) * judge.rows.n_observations / judge.n_counted
    if judge.settings.loss.is_least_squares and not judge.is_exact(formula):
        gain = max(gain, _gain_toward(judge, formula, predictor))
    allowed = _lawlikeness(judge, formula) * _luck(judge, formula, predictor)
    return gain * max(judge.spare_share(predictor), 0.0) - allowed


def _luck(judge: Judge, formula: Formula, predictor: Formula) -> float:
    """Give the deviance that the predictor might gain by luck, if the formula were the law."""
    size, rival = formula.size, predictor.size
    extra_nodes = max(rival - size, 0)
    luck = _ALLOWED_LACK_PER_NODE * extra_nodes + _SLACK * min(1.0, 2 * size / rival)
    has_outliers = judge.noise_and_deviance(formula)[0].degrees_of_freedom < math.inf
    if extra_nodes <= (_NODES_FOR_OUTLIERS if has_outliers else _FEW_NODES):
        return max(luck, judge.length(predictor) - judge.length(formula))
    return luck


def _lawlikeness(judge: Judge, formula: Formula) -> float:
    """Rate from 0 to 1 how far a formula may be a law, and not just a fit to a noisy table."""
    if len(formula.numbers) > MOST_NUMBERS:
        return 0.0
    is_curve = len(judge.sample.X) <= FEW_COLUMNS
    return 1.0 if is_curve else max(1 - judge.unexplained(formula) / MOST_UNEXPLAINED, 0.0)


@np.errstate(all="ignore")
def _gain_toward(judge: Judge, formula: Formula, predictor: Formula) -> float:
    """Give the deviance gained by the best step from the formula toward the predictor.

    A formula may pass off its misfit as proportional noise, and so have the lower deviance.
    This score test, under the formula's own noise, finds it out.
    """
    sample, own, other = judge.sample, judge.predictions(formula), judge.predictions(predictor)
    noise, other_noise = (judge.noise_and_deviance(each)[0] for each in (formula, predictor))
    root = np.sqrt(noise.row_weights(sample.y, own, sample.weight))
    # The predictor tells nothing about rows on which its own noise is far the larger.
    trust = 1 / (1 + (other_noise.deviations(other) / noise.deviations(own)) ** 2)
    residuals, step = root * (sample.y - own), root * trust * (other - own)
    cosine = float((residuals / norm(residuals)) @ (step / norm(step)))
    explained = min(cosine, 0.999999) ** 2 if cosine > 0 else 0.0
    return -judge.rows.n_observations * math.log(1 - explained)
