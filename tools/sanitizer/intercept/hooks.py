"""A hook has the C signature of a GL function, and passes each call of it through our handlers."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from types import FrameType
from typing import Any, NamedTuple, TypeAlias

from glports.tools.sanitizer.intercept import contexts
from glports.tools.sanitizer.intercept.contexts import Context, current
from glports.tools.sanitizer.intercept.debug_output import reason_for_refusal
from glports.tools.sanitizer.intercept.declarations import Signature, signature_of
from glports.tools.sanitizer.intercept.functions import COMPOUND, Family, family_of, parts_of
from glports.tools.sanitizer.intercept.gl import GL, unwatched
from glports.tools.sanitizer.intercept.places import Place, calling_frames, python_place


@dataclass(eq=False)
class Call:
    """A GL call that is under way. `call["size"]` is an argument, by GL's name for it in lower case."""

    name: str
    family: Family
    parameters: tuple[str, ...]  # the names of its arguments
    arguments: tuple[Any, ...]
    real: Any  # the driver's function
    context: Context
    handlers: list["Handler"]  # that have yet to see it
    was_forwarded: bool = False
    is_withheld: bool = False  # the handlers still see it, and the driver does not
    errors: list[int] = field(default_factory=list)  # that the driver raised for it
    reason: str = ""  # that the driver gives for those, if it gives one
    result: Any = None

    def __str__(self) -> str:
        return f"{self.name} at {self.place}"

    def __getitem__(self, name: str) -> Any:
        return self.arguments[self.parameters.index(name)] or 0  # ctypes gives None for a null pointer

    def has(self, argument: str) -> bool:
        return argument in self.parameters

    def get(self, *names: str, default: Any = 0) -> Any:
        """Return the first of these arguments that the call has."""
        return next((self[name] for name in names if name in self.parameters), default)

    @property
    def name_parts(self) -> tuple[str, ...]:
        """The groups of its family's pattern, such as the size and the type in glUniform3f."""
        return parts_of(self.name, self.family)

    @cached_property
    def place(self) -> Place:
        return python_place()

    def forward(self) -> None:
        """Hand the call on to the later handlers, and then to the driver. A second time this does nothing."""
        while self.handlers:
            self.handlers.pop()(self)
        if not self.was_forwarded:
            self.was_forwarded = True
            self.result = None if self.is_withheld else self.real(*self.arguments)

    def forward_and_take_errors(self) -> None:
        """Forward the call, and record the GL errors that it raises. The program still gets its flag."""
        self.context.take_errors()
        self.forward()
        if errors := self.context.take_errors():
            self.errors += errors
            # Any other call has done nothing, so it is safe to make again.
            if self.family not in COMPOUND and errors[0] != GL.GL_OUT_OF_MEMORY:
                self.reason = reason_for_refusal(self.context, partial(self.real, *self.arguments))

    @contextmanager
    def forward_and_check(self) -> Iterator[bool]:
        """Forward the call, and yield whether it succeeded. The program sees no GL error from the block."""
        self.forward_and_take_errors()
        with self.context.errors_hidden():
            yield not self.errors


Handler: TypeAlias = Callable[[Call], None]


class Subscription(NamedTuple):
    """A handler, and which calls it is to get."""

    handler: Handler
    families: Set[Family]
    thread: int | None  # None for all
    older_threads: frozenset[int | None]  # that were already running when the handler subscribed


SUBSCRIPTIONS: list[Subscription] = []  # the outermost first
HOOKED_FAMILIES = {Family.GET_PROC_ADDRESS}  # loaders.install_hooks adds to them
HOOKS: dict[tuple[str, int], Any] = {}
HOOK_ADDRESSES: set[int] = set()


def handlers_for(family: Family) -> list[Handler]:
    """Return this thread's handlers. A thread with none of its own inherits those that are older than it."""
    thread = threading.get_ident()
    inherits = all(each.thread != thread for each in SUBSCRIPTIONS)
    return [
        each.handler
        for each in reversed(SUBSCRIPTIONS)
        if family in each.families
        and (each.thread in (None, thread) or (inherits and thread not in each.older_threads))
    ]


def raise_on_return(error: BaseException) -> None:
    """Raise an error at the caller's next instruction, since no exception can leave a callback from C."""

    def trace(frame: FrameType, event: str, argument: Any) -> None:
        raise error

    if frame := next(calling_frames(), None):
        frame.f_trace, frame.f_trace_opcodes = trace, True
        sys.settrace(lambda *event: None)  # f_trace is called only while some trace function is set


def make_hook(signature: Signature, family: Family, real: Any) -> Callable[..., Any]:
    if family is Family.GET_ERROR:
        return lambda: (contexts.CONTEXTS_WITH_ERRORS and contexts.take_saved_error()) or real()

    return_type = signature.types[0]

    def hook(*arguments: Any) -> Any:
        call = None
        try:
            if not (handlers := handlers_for(family)):
                return real(*arguments)
            was_forwarded, result = False, None
            if not (context := current()):
                was_forwarded, result = True, real(*arguments)
                # The handlers hear of a thread's first context at once.
                if not (family is Family.RELEASE_CONTEXT and (context := current())):
                    return result
            call = Call(signature.name, family, signature.arguments, arguments, real, context, handlers)
            call.was_forwarded, call.result = was_forwarded, result
            call.forward()
        except BaseException as error:  # as from Ctrl-C
            raise_on_return(error)
        return (call and call.result) or (0 if return_type else None)

    return hook


def address_in(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def hook_for(name: str, address: int | None) -> int | None:
    """Return the address that a binding is to have for a function: its hook's, or else its own."""
    if not address or address in HOOK_ADDRESSES or (family := family_of(name)) not in HOOKED_FAMILIES:
        return address
    if (name, address) not in HOOKS:
        if family is Family.GET_PROC_ADDRESS:
            real = unwatched(address, ctypes.c_void_p, ctypes.c_char_p)
            hook = type(real)(lambda wanted: hook_for(wanted.decode(), real(wanted)))
        elif family and (signature := signature_of(name)):
            real = unwatched(address, *signature.types)
            hook = type(real)(make_hook(signature, family, real))
        else:
            return address
        HOOK_ADDRESSES.add(address_in(HOOKS.setdefault((name, address), hook)))
    return address_in(HOOKS[name, address])


def hooked_function(name: str) -> Any:
    """Return a hooked function of our own binding, for a call that we make on the program's behalf."""
    own = getattr(GL, name)
    return type(own)(hook_for(name, address_in(own)))
