import numpy as np
import pandas as pd
import pytest


def towns(n_towns, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_towns, size=n_rows)
    return (
        pd.DataFrame({"town": [f"t{c}" for c in codes], "x": rng.normal(size=n_rows)}),
        codes,
        rng,
    )


def test_effects_are_found_beside_the_other_columns(line):
    X, codes, rng = towns(300, 3000)
    truth = rng.normal(size=300)
    line.fit(X, truth[codes] + 30 * X.x + rng.normal(0, 0.1, 3000))
    found = line.effects_["town"].reindex([f"t{code}" for code in range(300)])
    assert np.nanstd(found - truth) < 0.06


def test_a_category_of_few_rows_is_shrunk_more(line):
    X, codes, rng = towns(100, 3000)
    X.loc[:1, "town"], X.loc[2:101, "town"] = "rare", "common"
    y = rng.normal(size=100)[codes] + rng.normal(0, 2, 3000)
    y[:102] = 2
    effects = line.fit(X, y).effects_["town"]
    assert 0.3 < effects["rare"] < 0.6 * effects["common"]
    assert effects["common"] == pytest.approx(2, abs=0.4)


def test_one_strong_category_among_idle_ones_keeps_its_effect(line):
    X, codes, rng = towns(500, 5000)
    line.fit(X, 8 * (codes == 7) + rng.normal(size=5000))
    assert line.effects_["town"]["t7"] == pytest.approx(8, abs=1)


def test_the_search_sees_no_leak_of_the_target(rows_of):
    X, codes, rng = towns(1500, 4500)
    rows = rows_of(X, rng.normal(size=1500)[codes] + rng.normal(size=4500))
    honest, leaky = (np.corrcoef(each.X[0], rows.y)[0, 1] for each in (rows, rows.as_predicted()))
    assert 0.5 < honest < 0.6 < 0.75 < leaky  # The best possible is 0.57 on new rows.


@pytest.mark.parametrize("strength", [0, 0.2, 1])
def test_indicators_do_not_uncover_the_target_in_an_effect(rows_of, strength):
    X, codes, rng = towns(12, 600)
    rows = rows_of(X, strength * rng.normal(size=12)[codes] + rng.normal(size=600))
    errors = [
        np.var(rows.y - rows.X.T @ np.linalg.lstsq(each.X.T, rows.y)[0])
        for each in (rows, rows.as_predicted())
    ]
    assert errors[0] == pytest.approx(errors[1])


def test_an_effect_that_predicts_nothing_is_zero(rows_of):
    X, _, rng = towns(200, 1000)
    assert not rows_of(X, X.x + rng.normal(size=1000)).X[0].any()


def test_a_new_category_has_no_effect_and_a_gap_has_its_own(line):
    X, codes, rng = towns(80, 2000)
    X["town"] = X.town.mask(codes == 0)
    line.fit(
        X, 5 * (codes == 0) + rng.normal(size=80)[codes] * (codes > 0) + rng.normal(0, 0.1, 2000)
    )
    new = pd.DataFrame({"town": ["unheard of", None], "x": 0.0})
    assert line.predict(new) == pytest.approx([0, 5], abs=0.4)
