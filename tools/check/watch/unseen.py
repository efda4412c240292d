"""Notice shaders that run without any call that we can see, as through ctypes or another binding.

Between the commands that are seen, the driver's own counters are left running. They must count nothing.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from OpenGL import GL
from OpenGL.platform import GetCurrentContext

from glports.ports.support.driver import current_driver, has_extension
from glports.tools.check.watch.calls import intercepted, unwatched

PLAIN = re.compile(r"gl(Bind|Use|Enable|Disable|Active|Vertex|Gen(?!erate)|Create|Delete|Memory)\w*")
UNSEEN = (
    "its OpenGL calls cannot all be seen, so it was not judged. Only PyOpenGL and moderngl are "
    "watched, and PyOpenGL's functions only under their own names"
)


class Counters:
    """With no context, or where the driver has no such counters, this notices nothing."""

    def __init__(self) -> None:
        self.context = GetCurrentContext()
        self.targets = []
        has_compute = self.context and current_driver().version >= (4, 3)
        if has_compute and has_extension("GL_ARB_pipeline_statistics_query"):
            self.targets = [GL.GL_COMPUTE_SHADER_INVOCATIONS, GL.GL_VERTICES_SUBMITTED]
        self.queries: list[int] = []
        self.counted = False

    def start(self) -> None:
        # An outer block, or the program itself, may be counting already.
        if self.is_current and not any(GL.glGetQueryiv(each, GL.GL_CURRENT_QUERY) for each in self.targets):
            self.queries = [int(GL.glGenQueries(1)[0]) for _ in self.targets]
            for target, query in zip(self.targets, self.queries, strict=True):
                GL.glBeginQuery(target, query)

    def stop(self) -> None:
        for target, query in zip(self.targets, self.queries * self.is_current, strict=False):
            GL.glEndQuery(target)
            self.counted |= bool(GL.glGetQueryObjectuiv(query, GL.GL_QUERY_RESULT))
            GL.glDeleteQueries(1, [query])
        self.queries = []

    @property
    def is_current(self) -> bool:
        return bool(self.targets) and GetCurrentContext() == self.context

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    def on_call(self, name: str, arguments: tuple[Any, ...], call: Callable[[], Any]) -> Any:
        # Not only draws and dispatches: a driver may clear or copy by shaders of its own.
        if not PLAIN.fullmatch(name):
            with self.stopped():
                return call()
        return call()


@contextmanager
def counting() -> Iterator[Counters]:
    with unwatched():
        counters = Counters()
        counters.start()
    try:
        with intercepted(counters.on_call):
            yield counters
    finally:
        with unwatched():
            counters.stop()
        counters.targets = []
