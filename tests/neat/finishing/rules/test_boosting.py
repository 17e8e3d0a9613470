import numpy as np
import pytest

from skevo.losses import LOSSES
from skevo.neat.data.samples import as_table
from skevo.neat.finishing.averaging import average
from skevo.neat.finishing.rules.blending import best_blend
from skevo.neat.finishing.rules.boosting import Booster, Predictions, split_into_folds
from skevo.neat.finishing.rules.conjunctions import as_genome
from skevo.tables.scaling import Scaling

N_ROWS = 1000
NOTHING = Predictions(np.zeros(N_ROWS), np.zeros(N_ROWS))


def booster_of(sample, bins, max_rules=1000, deadline=np.inf):
    folds = split_into_folds(np.arange(N_ROWS, dtype=np.uint64))
    return Booster(sample, bins, folds, LOSSES["squared_error"], max_rules, 0, deadline)


def test_folds_part_a_small_table_and_take_a_quarter_of_a_large_one():
    assert (split_into_folds(np.arange(N_ROWS, dtype=np.uint64)).sum(axis=0) == 1).all()
    (fold,) = split_into_folds(np.arange(40_000, dtype=np.uint64))
    assert fold.mean() == pytest.approx(0.25, abs=0.01)


def test_a_held_out_prediction_does_not_depend_on_its_own_target(binned):
    sample, bins = binned(0, N_ROWS)
    before = booster_of(sample, bins, max_rules=100).boost(NOTHING, 0.3).predictions
    sample.target[0, 0] += 3
    after = booster_of(sample, bins, max_rules=100).boost(NOTHING, 0.3).predictions
    assert after.held_out[0] == before.held_out[0]
    assert after.fitted[0] > before.fitted[0]


def test_a_blend_predicts_what_its_rules_and_its_share_say(binned):
    sample, bins = binned(0, N_ROWS)
    X, y, _ = as_table(sample)
    smooth = np.sin(3 * X[:, 1])
    share, rules, predictions = best_blend(Predictions(smooth, smooth), booster_of(sample, bins))
    network = average([as_genome(rules, bins, 5)], [1.0], Scaling.of(np.zeros(5), 1))
    predicted = share * smooth + network.predict(X[:, 1:].T[network.features])
    assert predicted == pytest.approx(predictions.fitted, abs=1e-3)
    assert np.std(y - predictions.held_out) < 0.15
    assert len(rules) <= 1000


def test_noise_and_a_spent_deadline_give_no_rules(binned):
    assert not best_blend(NOTHING, booster_of(*binned(0, N_ROWS, lambda X: 0))).rules
    assert not best_blend(NOTHING, booster_of(*binned(0, N_ROWS), deadline=-np.inf)).rules


@pytest.mark.parametrize("max_rules", [1, 5, 23])
def test_room_for_less_than_a_whole_tree_is_used(binned, max_rules):
    rules = best_blend(NOTHING, booster_of(*binned(0, N_ROWS), max_rules)).rules
    assert sum(map(bool, rules)) == max_rules  # The constant is the rule without a condition.
