"""Optimise a kernel once, together with all its helpers.

Numba would make machine code for each helper, and then optimise it again within each caller, and
within each caller's caller.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary

_DROPPED_IF_UNUSED = "linkonce_odr"


class HelperLibrary(JITCodeLibrary):
    """A helper's LLVM code, which becomes machine code only as a part of its callers."""

    _codegen: Any
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        """Only move variables into registers, which leaves less code to link."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """This serves a caller that Numba compiles in its own way."""
        module = self._final_module.clone()
        self._link_callees(module)
        for function in _defined(module):
            function.linkage = _DROPPED_IF_UNUSED
        return module

    def _link_callees(self, module: Any) -> None:
        """Add a copy of each function that is called, directly or not."""
        own = {function.name for function in _defined(module)}
        helpers: list[Any] = [self]
        others: list[Any] = []
        for caller in helpers:
            for callee in caller._linking_libraries:
                found = helpers if type(callee) is HelperLibrary else others
                if callee not in found:
                    found.append(callee)
        for helper in helpers[1:]:
            module.link_in(helper._final_module, preserve=True)
        for other in others:
            module.link_in(other._get_module_for_linking(), preserve=True)
        for function in _defined(module):
            if function.name not in own:
                function.linkage = _DROPPED_IF_UNUSED

    def _pass_builder(self) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization, options.slp_vectorization = True, False
        return llvm.create_pass_builder(self._codegen._tm, options)


class KernelLibrary(HelperLibrary):
    """A kernel's machine code, which needs no other."""

    _get_module_for_linking = JITCodeLibrary._get_module_for_linking

    def finalize(self) -> None:
        self._link_callees(self._final_module)
        self._optimize_final_module()
        self._finalize_final_module()

    def _optimize_final_module(self) -> None:
        passes = self._pass_builder()
        passes.getModulePassManager().run(self._final_module, passes)


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]
