"""Blend the ensemble with boosted trees, as far as that helps on rows that neither has seen."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from skevo.neat.finishing.rules.boosting import Booster, Predictions
from skevo.neat.finishing.rules.conjunctions import Rule, rules_of


class _Recipe(NamedTuple):
    start: float  # The trees are added to this share of the ensemble's prediction.
    learning_rate: float


# These numbers were chosen on the development tables.
# Trees that correct the ensemble learn the sharp interactions and the rare rows that it missed.
_CORRECTING = _Recipe(start=1.0, learning_rate=0.3)
# Trees that also take over a part of its work average out some of its errors as well.
_SHARING = _Recipe(start=0.75, learning_rate=0.3)
# Up to so many rows there is little to correct, and independent trees help most in an average.
_INDEPENDENT = _Recipe(start=0.0, learning_rate=0.1)
_FEW_ROWS = 4096
_SHARES = np.linspace(0, 1, 21)  # The boosted model gets one of these shares of a blend.


class Blend(NamedTuple):
    """The model is `ensemble_share` times the ensemble's average, plus the weighted rules."""

    ensemble_share: float
    rules: dict[Rule, float]
    predictions: Predictions


def best_blend(ensemble: Predictions, booster: Booster) -> Blend:
    """Find the blend with the lowest held-out loss, and keep it if it clearly beats no rules."""
    recipes = _SHARING, _INDEPENDENT if len(ensemble.fitted) <= _FEW_ROWS else _CORRECTING
    blends = [_blend(ensemble, recipe, booster) for recipe in recipes]
    best = min(blends, key=lambda blend: booster.mean_loss(blend.predictions.held_out))
    is_clear = booster.is_clearly_better(best.predictions.held_out, ensemble.held_out)
    return best if is_clear else Blend(1.0, {}, ensemble)


def _blend(ensemble: Predictions, recipe: _Recipe, booster: Booster) -> Blend:
    before = np.array(ensemble)
    trees, after = booster.boost(Predictions(*recipe.start * before), recipe.learning_rate)

    def blended(share: float) -> Predictions:
        return Predictions(*before + share * (after - before))

    # On a balanced design, the folds' trees may find a split where those of all rows find none.
    share = min(_SHARES, key=lambda each: max(map(booster.mean_loss, blended(each))))
    if not (trees and share):
        return Blend(1.0, {}, ensemble)
    rules = defaultdict[Rule, float](float)
    for tree in trees:
        for rule, weight in rules_of(tree):
            rules[rule] += share * weight
    return Blend(1 - share * (1 - recipe.start), rules, blended(share))
