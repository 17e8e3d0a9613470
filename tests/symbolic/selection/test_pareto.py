from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.formulas.formula import number, total
from skevo.symbolic.selection.pareto import _undominated


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 6), st.floats(0, 1)), min_size=1, max_size=12))
def test_the_front_keeps_the_best_ranked_and_its_losses_fall_with_size(pairs):
    errors = {total([number(at + 1)] * terms): error for at, (terms, error) in enumerate(pairs)}
    kept = _undominated(list(errors), errors)
    assert kept[0] == next(iter(errors))
    for short, long in pairwise(sorted(kept, key=lambda each: each.size)):
        assert short.size < long.size and errors[short] > errors[long]
