"""The private names of numba that cpu_reference/compiling leans on. Its upper limit waits on these."""

import inspect
from pkgutil import resolve_name

import numba
import pytest

# Each name, and for a function the parameters that our overrides and calls count on.
LEANED_ON = {
    "numba.core.bytecode:FunctionIdentity._unique_ids": None,
    "numba.core.caching:NullCache.load_overload": "self sig target_context",
    "numba.core.caching:NullCache.save_overload": "self sig cres",
    "numba.core.codegen:CPUCodegen.magic_tuple": "self",
    "numba.core.codegen:JITCPUCodegen.set_env": "self env_name env",
    "numba.core.codegen:JITCodeLibrary._finalize_final_module": "self",
    "numba.core.codegen:JITCodeLibrary._optimize_final_module": "self",
    "numba.core.codegen:JITCodeLibrary._optimize_functions": "self ll_module",
    "numba.core.codegen:JITCodeLibrary.has_dynamic_globals": None,
    "numba.core.compiler:CompileResult._rebuild": None,
    "numba.core.compiler:CompileResult._reduce": "self",
    "numba.core.compiler:Compiler.define_pipelines": "self",
    "numba.core.cpu:CPUTargetOptions._nrt": None,
    "numba.core.cpu:CPUTargetOptions.forceinline": None,
    "numba.core.cpu:CPUTargetOptions.no_cfunc_wrapper": None,
    "numba.core.serialize:dumps": "obj",
}


@pytest.mark.parametrize("name", LEANED_ON)
def test_a_private_name_is_as_it_was(name):
    found = resolve_name(name)
    if LEANED_ON[name]:
        assert " ".join(inspect.signature(found).parameters) == LEANED_ON[name]


def test_the_private_attributes_of_a_compiled_function_are_as_they_were():
    function = numba.njit(lambda: 0)
    function()
    library = function.overloads[()].library
    assert hasattr(function, "_cache")
    assert [name for name in ("_codegen", "_final_module", "_finalized") if not hasattr(library, name)] == []
    assert hasattr(library._codegen, "_data_layout")
