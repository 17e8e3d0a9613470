"""Write a function's LLVM code, with named tuples passed by address.

Numba would pass every field of every array in a tuple as an argument of its own, some 300 for a
workspace, and copy them all at each use. LLVM is slow to undo that.
"""

from collections import Counter
from types import SimpleNamespace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.ir import Assign
from numba.core.lowering import Lower
from numba.np import arrayobj

_INDEX = ir.IntType(32)


class _Builder(ir.IRBuilder):
    """Reads only the fields that are used of the tuples that are arguments, which never change."""

    def __init__(self, block: Any) -> None:
        super().__init__(block)
        self._addresses: dict[Any, Any] = {}

    def argument_at(self, address: Any) -> Any:
        value = self.load(address)
        self._addresses[value], self._start = address, self.block
        return value

    def address_of(self, value: Any) -> Any:
        return self._addresses.get(value) or cgutils.alloca_once_value(self, value)

    def extract_value(self, whole: Any, index: Any, name: str = "") -> Any:
        if not isinstance(whole, ir.LoadInstr) or whole not in self._addresses:
            return super().extract_value(whole, index, name)
        path = [
            _INDEX(step) for step in (0, *(index if isinstance(index, list | tuple) else [index]))
        ]
        # At the function's start, no loop has to show that the field stays the same.
        with self.goto_block(self._start):
            return self.argument_at(self.gep(self._addresses[whole], path, inbounds=True))


class KernelLowering(Lower):
    """Takes its tuples from Python as Numba does, and lays them out once for all its helpers."""

    builder: Any

    def setup_function(self, description: Any) -> None:
        super().setup_function(description)
        self.builder = _Builder(self.entry_block)
        self.call_helper = self.call_conv.init_call_helper(self.builder)
        # A variable that is set at the start, and never again, needs no memory.
        blocks = self.blocks.values()
        counts = Counter(line.target.name for each in blocks for line in each.find_insts(Assign))
        first = (line.target.name for line in self.blocks[self.firstblk].find_insts(Assign))
        self._fixed = dict.fromkeys(name for name in first if counts[name] == 1)

    def extract_function_arguments(self) -> list[Any]:
        given = zip(self.func_ir.arg_names, super().extract_function_arguments(), strict=True)
        self.fnargs = [self._argument(self.typeof(f"arg.{name}"), value) for name, value in given]
        return self.fnargs

    def _argument(self, kind: Any, value: Any) -> Any:
        if not _goes_by_address(kind):
            return value
        return self.builder.argument_at(self._address(kind, value))

    def _address(self, kind: Any, value: Any) -> Any:
        return self.builder.address_of(value)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._fixed:
            self._fixed[name] = value
        else:
            super().storevar(value, name, argidx)

    def loadvar(self, name: str) -> Any:
        return self._fixed[name] if name in self._fixed else super().loadvar(name)

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, call: Any) -> Any:
        if not _is_one_element(*call.args):
            return super().lower_getitem(kind, expression, array, index, call)
        address = self._element(array, index, call)
        item = arrayobj.load_item(self.context, self.builder, call.args[0], address)
        return self.context.cast(self.builder, item, call.return_type, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, call: Any) -> Any:
        if not _is_one_element(*call.args[:2]):
            return super().lower_setitem(array, index, value, call)
        item = self._cast_var(value, call.args[2])
        item = self.context.cast(self.builder, item, call.args[2], call.args[0].dtype)
        address = self._element(array, index, call)
        return arrayobj.store_item(self.context, self.builder, call.args[0], item, address)

    def _element(self, array: Any, index: Any, call: Any) -> Any:
        """Find an element as Numba does, but without first copying the array's description."""
        context, builder, (array_kind, index_kind) = self.context, self.builder, call.args[:2]
        whole, model = self._cast_var(array, array_kind), context.data_model_manager[array_kind]
        fields = {name: model.get(builder, whole, name) for name in ("data", "shape", "strides")}
        given = self._cast_var(index, index_kind)
        is_tuple = isinstance(index_kind, types.BaseTuple)
        indices = cgutils.unpack_tuple(builder, given, len(index_kind)) if is_tuple else [given]
        kinds = _each(index_kind)
        # Only a literal index counts from the end, which spares all others a test of their sign.
        for axis, written in enumerate(_each(self.typeof(index.name))):
            if getattr(written, "literal_value", 0) >= 0:
                indices[axis] = context.cast(builder, indices[axis], kinds[axis], types.intp)
                kinds[axis] = types.uintp
        arguments = array_kind, SimpleNamespace(**fields), kinds, indices
        return arrayobj.basic_indexing(context, builder, *arguments, context.enable_boundscheck)[0]


class HelperLowering(KernelLowering):
    def setup_function(self, description: Any) -> None:
        kinds = description.argtypes
        description.argtypes = tuple(types.voidptr if _goes_by_address(k) else k for k in kinds)
        super().setup_function(description)

    def _address(self, kind: Any, value: Any) -> Any:
        layout = self.context.get_value_type(kind)
        value.add_attribute("noalias")
        value.attributes.dereferenceable = self.context.get_abi_sizeof(layout)
        return self.builder.bitcast(value, layout.as_pointer())


def call_helper(context: Any, builder: Any, compiled: Any, values: Any) -> Any:
    """Call a function that `HelperLowering` has written."""
    address_of = getattr(builder, "address_of", lambda v: cgutils.alloca_once_value(builder, v))
    passed = [
        builder.bitcast(address_of(value), cgutils.voidptr_t) if _goes_by_address(kind) else value
        for kind, value in zip(compiled.signature.args, values, strict=True)
    ]
    context.add_linking_libs([compiled.library])
    signature = compiled.signature.replace(args=compiled.fndesc.argtypes)
    return context.call_internal(builder, compiled.fndesc, signature, passed)


def _is_one_element(array: Any, index: Any) -> bool:
    is_integer = [isinstance(each, types.Integer) for each in _each(index)]
    return isinstance(array, types.Array) and is_integer == [True] * array.ndim


def _each(index: Any) -> list[Any]:
    return list(getattr(index, "types", [index]))


def _goes_by_address(kind: Any) -> bool:
    return isinstance(kind, types.BaseNamedTuple)
