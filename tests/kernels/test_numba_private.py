"""Numba's private names stay in one package, still work, and reach nobody else's code."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest

import skevo
from skevo.kernels.jit import OPTIONS, helper, inlined, kernel
from skevo.kernels.numba_private.pipeline import register_helper

PRIVATE = re.compile(
    r"numba\.(?!(extending|njit|types|__version__)\b)\w"
    r"|from numba import (?!types$)"
    r"|\b(_nrt|no_c\w+_wrapper|cgutils|targetctx|typingctx|enable_caching)\b"
    r"|\bcontext\.\w+\((builder|types)",
    re.MULTILINE,
)


def run(script):
    """Run a script in an interpreter of its own, where Numba is fresh and a crash is a failure."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_only_one_package_uses_private_names():
    package = Path(skevo.__file__).parent
    users = [path for path in package.rglob("*.py") if PRIVATE.search(path.read_text("utf-8"))]
    assert {path.parent for path in users} == {package / "kernels" / "numba_private"}


def test_this_numba_has_the_private_names_that_skevo_uses():
    outcome = run("""
        from contextlib import nullcontext
        import numba, numpy as np, pytest
        from skevo.kernels import simd
        from skevo.kernels.jit import kernel, slicing
        from skevo.kernels.numba_private import hooks

        @slicing
        def tail(blocks):
            return blocks[1:]

        def function(blocks):
            simd.store(blocks, 0, simd.hyperbolic_tangent(simd.load(tail(blocks), 0) * 2))

        class Store(dict):
            def read(self, *key):
                return self.get(key)
            def write(self, processor, variant, code):
                self[processor, variant] = code

        store, compiles = Store(), []
        for _ in range(2):
            compiled, blocks = kernel(function), np.ones((2, simd.BLOCK), np.float32)
            hooks.cache_in(compiled, store)
            hooks.wrap_compiling(compiled, lambda: nullcontext(compiles.append(1)))
            compiled(blocks)
            assert np.allclose(blocks[0], np.tanh(2)), "the vector code is wrong"
            assert len(compiles) == len(store) == 1, "the hooks are not called"

        with pytest.raises(numba.TypingError):  # a kernel cannot allocate
            kernel(lambda: np.ones(3).sum())()
        with pytest.raises(IndexError):
            numba.njit(boundscheck=True)(lambda x: simd.total(simd.load(x, 2)))(blocks)
    """)
    assert outcome.returncode == 0, (
        f"Numba {numba.__version__} has changed a private name that skevo relies on. "
        f"Adapt skevo/kernels/numba_private/.\n{outcome.stderr}"
    )


def test_other_numba_code_is_untouched():
    outcome = run("""
        import numba
        from numba.core import event

        def numbas_state():
            listeners = {kind: list(each) for kind, each in event._registered.items() if each}
            return listeners, {k: v for k, v in vars(numba.config).items() if k.isupper()}

        before = numbas_state()
        import skevo.search
        from skevo.kernels import simd
        from skevo.kernels.jit import kernel

        kernel(lambda a, b: a / b)(1j, 2j)
        assert numbas_state() == before

        # A function without a module, as from `sympy.lambdify`, and operators that skevo extends.
        nameless = eval("lambda x: abs(x - 3) * 2 > 1", {})
        assert numba.njit(nameless)(1.0) is True

        # The kernel's complex division was free to fuse a product and a sum. This one is not.
        divide = numba.njit(error_model="numpy")(lambda a, b: a / b)
        divide(1j, 2j)
        assert " contract " not in divide.inspect_llvm(divide.signatures[0])
    """)
    assert outcome.returncode == 0, outcome.stderr


class Inner(NamedTuple):
    is_on: bool
    values: np.ndarray


class Outer(NamedTuple):
    scale: float
    inner: Inner


@helper
def scaled_sum(inner, scale, start=0):
    is_on, values = inner
    return scale * values[start:].sum() if is_on else 0.0


@helper
def inner_of(outer):
    return outer.inner


@kernel
def three_sums(is_on, outer, out):
    inner = inner_of(outer)
    for index in range(2):
        out[index] = scaled_sum(inner, outer.scale)
        inner = Inner(is_on, inner.values[1:])
    out[2] = scaled_sum(outer.inner, start=2, scale=1.0)


@pytest.mark.parametrize("is_on", [False, True])
def test_helpers_take_tuples_that_are_given_returned_or_made_in_a_loop(is_on):
    out = np.zeros(3)
    three_sums(is_on, Outer(2.0, Inner(True, np.array([1.0, 2.0, 4.0]))), out)
    assert out.tolist() == [14, 12 * is_on, 4]


def test_a_helper_is_compiled_once_for_all_its_callers_and_literals():
    chosen = []

    def double(x):
        raise NotImplementedError

    register_helper(double, OPTIONS, lambda kind: chosen.append(str(kind)) or (lambda x: 2 * x))
    quadruple = inlined(lambda x: double(double(x)))
    assert kernel(lambda x: double(1) + double(2) + quadruple(x))(3) == 18
    assert kernel(lambda x: double(x))(3) == 6
    assert chosen == ["int64"]
