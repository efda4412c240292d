"""Compile a helper only as far as LLVM's intermediate code, since nothing but a kernel ever runs.

numba optimises every function by itself and makes machine code of it. It then does both again for each
function that calls it, and for each that calls that one. Our helpers nest six deep, so that was much of the
wait on a first run. A draft leaves the work to the kernel, which does it once.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class Draft(JITCodeLibrary):
    """The code of one helper, and of all that it calls."""

    @property
    def calls_python(self) -> bool:
        """As print() does. numba then needs machine code, to which it hands the function's constants."""
        return any(function.name == "numba_gil_ensure" for function in self._final_module.functions)

    def _optimize_functions(self, module: Any) -> None:
        """numba would set up LLVM's passes afresh for each function that is merely declared, too."""
        module.data_layout = self._codegen._data_layout
        super()._optimize_functions(
            SimpleNamespace(functions=[each for each in module.functions if not each.is_declaration])
        )

    def _optimize_final_module(self) -> None:
        """The kernel will."""

    def _finalize_final_module(self) -> None:
        if self.calls_python:
            super()._finalize_final_module()
        self._finalized = True

    @property
    def codegen(self) -> Any:
        """numba asks for this only to hand over those constants."""
        return self._codegen if self.calls_python else self

    def set_env(self, name: str, constants: object) -> None:
        """There is no machine code to take them."""


class Drafting(Compiler):
    """numba's usual passes, writing into a draft."""

    def define_pipelines(self) -> Any:
        self.state.library = Draft(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()
