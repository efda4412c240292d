"""Hand a named tuple of arrays to helpers as one pointer.

numba passes a tuple member by member, and an array as seven numbers or more. For the machine that makes
some two hundred arguments at every call, and compiling those took longer than all the rest.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """numba's type for a pointer to a named tuple. The members are read by name, as the tuple's are."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target.instance_class.__name__})")

    @property
    def key(self) -> Any:
        return self.target


@register_model(Reference)
class Pointer(models.PrimitiveModel):
    """Nothing writes to the tuple. Told so, LLVM reads a member once for a whole loop."""

    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())

    def from_argument(self, builder: Any, value: Any) -> Any:
        value.add_attribute("noalias")
        return value


@infer_getattr
class Members(AttributeTemplate):
    """The type of each member."""

    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.target[kind.target.fields.index(name)]


@lower_getattr_generic(Reference)
def member(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name)))


@intrinsic
def by_reference(typing_context: Any, target: Any) -> Any:
    """It lasts as long as the function that calls this, which must be lean: no references are counted."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Reference(target)(target), generate
