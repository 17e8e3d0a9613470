import numba
import numpy as np
import pytest
from scipy import special

from skevo.kernels import maths
from skevo.kernels.jit import OPTIONS


def compiled(name, x):
    function = getattr(maths, name)

    @numba.njit(**OPTIONS)
    def apply(x, out):
        for i in range(len(x)):
            out[i] = function(x[i])

    out = np.empty_like(x)
    apply(x, out)
    return out


def whole_range(largest):
    magnitudes = np.concatenate([np.geomspace(1e-37, largest, 50_000), np.linspace(0, 10, 50_000)])
    return np.concatenate([magnitudes, -magnitudes, [np.nan]]).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "largest", "absolute"),
    [
        ("exp", 87, 0),
        ("log", 3e38, 0),
        ("tanh", 3e38, 0),
        ("sin", 1e5, 3e-7),
        ("cos", 1e5, 3e-7),
        ("arctan", 3e38, 0),
        ("arcsin", 2, 0),
        ("erf", 3e38, 0),
    ],
)
def test_float32_is_close_to_numpy(name, largest, absolute):
    x = whole_range(largest)
    with np.errstate(all="ignore"):
        expected = getattr(special if name == "erf" else np, name)(x.astype(np.float64))
    np.testing.assert_allclose(compiled(name, x), expected, rtol=6e-7, atol=absolute)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exp", [np.inf, 0, np.inf, 0]),
        ("log", [np.inf, np.nan, np.log(1e30), np.nan]),
        ("tanh", [1, -1, 1, -1]),
        ("sin", [np.nan] * 4),
    ],
)
def test_extremes(name, expected):
    x = np.array([np.inf, -np.inf, 1e30, -1e30], np.float32)
    np.testing.assert_allclose(compiled(name, x), expected, rtol=6e-7)


def test_float64_is_exact():
    x = np.linspace(-3, 3, 101)
    np.testing.assert_allclose(compiled("sin", x), np.sin(x), rtol=1e-15)
