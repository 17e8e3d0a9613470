"""Numba's private names stay in one module, still work, and reach nobody else's code."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numba

import skevo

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


def test_only_one_module_uses_private_names():
    package = Path(skevo.__file__).parent
    users = [path.name for path in package.rglob("*.py") if PRIVATE.search(path.read_text("utf-8"))]
    assert users == ["numba_private.py"]


def test_this_numba_has_the_private_names_that_skevo_uses():
    outcome = run("""
        from contextlib import nullcontext
        import numba, numpy as np, pytest
        from skevo.kernels import numba_private, simd
        from skevo.kernels.jit import kernel, slicing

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
            numba_private.cache_in(compiled, store)
            numba_private.wrap_compiling(compiled, lambda: nullcontext(compiles.append(1)))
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
        f"Adapt skevo/kernels/numba_private.py.\n{outcome.stderr}"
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
