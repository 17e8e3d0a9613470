"""A block of rows held as one value, so that a node's sum stays in vector registers.

A loop over an array would store and reload the sum at every link. In a kernel, `Lanes` is an LLVM
vector, which compiles to whatever width the processor has. In plain Python it is a NumPy array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from skevo.kernels.arrays import Floats
from skevo.kernels.jit import OPTIONS, Function
from skevo.kernels.maths import tanh
from skevo.kernels.numba_private.instructions import array_data, call, cast, counted_loop, on_stack
from skevo.kernels.numba_private.pipeline import register_helper

BLOCK = 64

# `BLOCK` float32 values. They take + - * / > and abs, with each other and with scalars.
Lanes = Any

_VECTOR = ir.VectorType(ir.FloatType(), BLOCK)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _LanesType) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def uncontracted(function: Function) -> Function:
    """Like `inlined`, but a product is rounded before it is added, as in two separate steps."""
    register_helper(function, OPTIONS | {"forceinline": True, "fastmath": False})
    return function


def zeros() -> Lanes:
    return np.zeros(BLOCK, np.float32)


def load(blocks: Floats, index: int) -> Lanes:
    """`blocks[index]`, of a C-order array with `BLOCK` columns."""
    return blocks[index].copy()


def store(blocks: Floats, index: int, lanes: Lanes) -> None:
    blocks[index] = lanes


def total(lanes: Lanes) -> float:
    return lanes.sum()


def hyperbolic_tangent(x: Any) -> Any:
    """The kernels' `tanh`, of lanes or of a float64."""
    return tanh(x)


def _compiled(function: Any, result: Any, *arguments: Any) -> Callable[[Any], Any]:
    """Register the code that stands for `function` on arguments of these classes of type."""

    def decorate(generate: Any) -> Any:
        def typer(*given: Any) -> Any:
            fits = len(given) == len(arguments) and all(map(isinstance, given, arguments))
            return result if fits else None

        # Numba matches a call against the typer's signature.
        fixed: list[Callable[..., Any]] = [
            lambda: typer(),
            lambda a: typer(a),
            lambda a, b: typer(a, b),
            lambda a, b, c: typer(a, b, c),
        ]
        type_callable(function)(lambda context: fixed[len(arguments)])
        return lower_builtin(function, *arguments)(generate)

    return decorate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Where `blocks[index]` starts, for a call whose first arguments are these two."""
    index = cast(context, builder, values[1], signature.args[1], types.intp)
    data = array_data(context, builder, signature.args[0], values[0], index)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index])


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = cast(context, builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), BLOCK)(None))


def _intrinsic(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.declare_intrinsic(f"llvm.{name}.v{BLOCK}f32", fnty=kind)
    return builder.call(function, values, **flags)


@_compiled(zeros, _lanes)
def _zeros(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _VECTOR(None)


@_compiled(load, _lanes, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature, values), align=4)


@_compiled(store, types.none, types.Array, types.Integer, _LanesType)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature, values), align=4)


@_compiled(total, types.float32, _LanesType)
def _total(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = ir.FloatType()(-0.0)
    return _intrinsic(
        builder, "vector.reduce.fadd", start.type, start, *values, fastmath=("reassoc",)
    )


@_compiled(abs, _lanes, _LanesType)
def _abs(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _intrinsic(builder, "fabs", _VECTOR, *values)


@_compiled(hyperbolic_tangent, types.float64, types.Float)
def _tanh_of_one(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return call(context, builder, lambda x: tanh(x), signature, values)


@_compiled(hyperbolic_tangent, _lanes, _LanesType)
def _tanh(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A loop over the lanes, which LLVM vectorises again."""
    memory = on_stack(builder, values[0])
    floats = builder.bitcast(memory, ir.FloatType().as_pointer())
    with counted_loop(builder, ir.IntType(64)(BLOCK)) as loop:
        lane = builder.gep(floats, [loop.index])
        scalar = types.float32(types.float32)
        builder.store(_tanh_of_one(context, builder, scalar, [builder.load(lane)]), lane)
    return builder.load(memory)


def _register_operator(function: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(signature.args, values, strict=True)
        return instruction(builder, *(_as_vector(context, builder, *pair) for pair in operands))

    for pair in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        _compiled(function, _lanes, *pair)(generate)


_register_operator(operator.add, ir.IRBuilder.fadd)
_register_operator(operator.sub, ir.IRBuilder.fsub)
_register_operator(operator.mul, ir.IRBuilder.fmul)
_register_operator(operator.truediv, ir.IRBuilder.fdiv)
_register_operator(
    operator.gt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _VECTOR)
)
