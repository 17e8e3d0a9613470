"""Numba's compiler, cut down to what kernels and their helpers need."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import typeof, types
from numba.core import compiler
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

from skevo.kernels.numba_private.linking import HelperLibrary, KernelLibrary
from skevo.kernels.numba_private.lowering import HelperLowering, KernelLowering, call_helper

# These passes serve what no kernel has: closures, `with`, array expressions, memory to free...
_NEEDLESS = {
    "with_lifting",
    "inline_closure_likes",
    "rewrite_semantic_constants",
    "dead_branch_prune",
    "Rewrite_dynamic_raises",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "find_literally",
    "literal_unroll",
    "LiteralPropagation",
    "nopython_rewrites",
    "nopython_supported_feature_validation",
    "ir_legalization",
    "dump_parfor_diagnostics",
}


@register_pass(mutates_CFG=False, analysis_only=False)
class _LowerKernel(NativeLowering):
    _name, lowering_class = "skevo_lower_kernel", KernelLowering


@register_pass(mutates_CFG=False, analysis_only=False)
class _LowerHelper(NativeLowering):
    _name, lowering_class = "skevo_lower_helper", HelperLowering


class _RememberingTyper:
    """Numba's typing context, which would try every kind of `+` anew at each one that it meets."""

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        return _signature_of(function, tuple(arguments), tuple(dict(keywords).items()))


@cache
def _signature_of(function: Any, arguments: Any, keywords: Any) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, arguments, dict(keywords))


class _HelperCompiler(compiler.CompilerBase):
    state: Any
    library_class: Any = HelperLibrary
    lowering: Any = _LowerHelper

    def define_pipelines(self) -> list[PassManager]:
        state, passes = self.state, PassManager("skevo")
        state.typingctx = _RememberingTyper()
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for each, purpose in compiler.DefaultPassBuilder.define_nopython_pipeline(state).passes:
            if each.name() not in _NEEDLESS:
                passes.add_pass(self.lowering if each is NativeLowering else each, purpose)
        passes.finalize()
        return [passes]


class KernelCompiler(_HelperCompiler):
    """The `pipeline_class` of a kernel."""

    library_class, lowering = KernelLibrary, _LowerKernel

    def define_pipelines(self) -> list[PassManager]:
        _signature_of.cache_clear()  # other code may have been typed since, with other options
        return super().define_pipelines()


def register_helper(
    function: Callable[..., Any],
    options: dict[str, Any],
    choose: Callable[..., Callable[..., Any]] | None = None,
) -> None:
    """Let kernels call a function, or the one that `choose` gives for the arguments' types.

    It is compiled once for those types, whoever calls it and whichever arguments are literals.
    """

    @cache
    def compiled(kinds: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, {"nopython": True, "forceinline": False} | options)
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        contexts = cpu_target.typing_context, cpu_target.target_context
        pipeline = _HelperCompiler(*contexts, None, kinds, None, flags, {})
        return pipeline.compile_extra(choose(*kinds) if choose else function)

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            declared = inspect.signature(function)
            given = declared.bind(*arguments, **keywords).arguments
            kinds = tuple(
                types.unliteral(given[name]) if name in given else typeof(parameter.default)
                for name, parameter in declared.parameters.items()
            )
            return compiled(kinds).signature.replace(pysig=declared)

    infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_helper(context, builder, compiled(signature.args), values)
