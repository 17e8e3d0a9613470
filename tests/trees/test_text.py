import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skevo.trees.text import parse

ARITY = {"x": 0, "A": 1, "B": 2}


def test_round_trip():
    tree = parse(" B( A(x),x ) ", ARITY)
    assert (str(tree), tree.size, tree.depth) == ("B(A(x), x)", 4, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "character 0.*the end"),
        ("B(x)", "B takes 2"),
        ("A(x, x)", "A takes 1"),
        ("A(y)", "one of x, A, B, not 'y'"),
        ("x x", "expected the end"),
        ("A(" * 100_000, "deeper than 100"),
    ],
    ids=range(6),
)
def test_malformed_text_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        parse(text, ARITY)


@settings(derandomize=True, max_examples=300)
@given(st.text("xAB(), ", max_size=12))
def test_any_text_is_read_whole_or_refused(text):
    try:
        tree = parse(text, ARITY)
    except ValueError:
        return
    assert str(tree).replace(" ", "") == text.replace(" ", "")
