"""The private names of numba that cpu_reference/compiling leans on. Its upper limit waits on these."""

import inspect
from pkgutil import resolve_name

import numba
import pytest

# Each name, and for a function the parameters that our overrides and calls count on.
LEANED_ON = {
    "numba.core.base:BaseContext.cast": "self builder val fromty toty",
    "numba.core.base:BaseContext.get_abi_sizeof": "self ty",
    "numba.core.base:BaseContext.get_data_type": "self ty",
    "numba.core.base:BaseContext.get_dummy_value": "self",
    "numba.core.base:BaseContext.pack_value": "self builder ty value ptr align",
    "numba.core.base:BaseContext.unpack_value": "self builder ty ptr align",
    "numba.core.bytecode:FunctionIdentity._unique_ids": None,
    "numba.core.caching:NullCache.load_overload": "self sig target_context",
    "numba.core.caching:NullCache.save_overload": "self sig cres",
    "numba.core.cgutils:get_or_insert_function": "module fnty name",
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
    "numba.core.datamodel.models:PrimitiveModel": "dmm fe_type be_type",
    "numba.core.pythonapi:PythonAPI.decref": "self obj",
    "numba.core.pythonapi:PythonAPI.long_as_voidptr": "self numobj",
    "numba.core.pythonapi:PythonAPI.object_getattr_string": "self obj attr",
    "numba.core.serialize:dumps": "obj",
    "numba.core.types:unliteral": "lit_type",
    "numba.core.typing.templates:AbstractTemplate.apply": "self args kws",
    "numba.core.typing.templates:AttributeTemplate.generic_resolve": None,
    "numba.core.typing.templates:infer_global": "val typ kwargs",
    "numba.core.typing.templates:signature": "return_type args kws",
    "numba.extending:infer_getattr": "item",
    "numba.extending:lower_getattr_generic": "ty",
    "numba.extending:lower_setattr_generic": "ty",
    "numba.np.numpy_support:from_dtype": "dtype",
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
