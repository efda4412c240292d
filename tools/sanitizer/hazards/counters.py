"""Notice shaders that run without any call that we can see, as from a library that is written in C.

Between the calls that are seen, the driver's own counters are left running. They must count nothing.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from glports.tools.sanitizer.intercept.contexts import Context
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.gl import GL, query_integer, systems
from glports.tools.sanitizer.intercept.hooks import HOOKS

# A driver may clear or copy by shaders of its own, so its counters are paused during any call but these.
RUN_NO_SHADER = frozenset().union(
    {Family.MEMORY_BARRIER, Family.FENCE, Family.CLIENT_WAIT, Family.FENCE_STATUS, Family.DELETE_FENCE},
    {Family.BUFFER_STORAGE, Family.BUFFER_UPLOAD, Family.MAP, Family.UNMAP},
    {Family.BIND_FRAMEBUFFER, Family.TEXTURE_VIEW},
)


def begin_query(target: int) -> int:
    """Begin a query and return its name, or return 0 if the program has its own running on that target."""
    if query_integer(GL.glGetQueryiv, target, GL.GL_CURRENT_QUERY):
        return 0
    GL.glBeginQuery(target, query := query_integer(GL.glGenQueries, 1))
    return query


def end_query(target: int, query: int) -> int:
    """End and delete a query, and return its result."""
    GL.glEndQuery(target)
    result = query_integer(GL.glGetQueryObjectuiv, query, GL.GL_QUERY_RESULT)
    GL.glDeleteQueries(1, np.array([query], np.uint32))
    return result


class Counters:
    """The queries that count one context's work. All its watchers share them.

    Without pipeline statistics, a count of primitives still shows draws, though not dispatches.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.targets = [GL.GL_PRIMITIVES_GENERATED] if context.has("primitive queries") else []
        if context.has("statistics"):
            self.targets = [
                GL.GL_VERTICES_SUBMITTED,
                *[GL.GL_COMPUTE_SHADER_INVOCATIONS] * context.has("compute"),
            ]
        self.queries: dict[int, int] = {}
        self.watchers: set[object] = set()
        self.pauses = 0
        self.detections = 0  # how often they have been found to have counted something

    def start(self) -> None:
        with self.context.errors_hidden():
            self.queries = {target: query for target in self.targets if (query := begin_query(target))}
            # If the context is destroyed, Mesa frees the query, though unfinished work may still use it.
            GL.glFinish()

    def stop(self) -> None:
        with self.context.errors_hidden():
            self.detections += sum(end_query(target, query) != 0 for target, query in self.queries.items())
        self.queries = {}

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.pauses += 1
        if self.queries:
            self.stop()
        try:
            yield
        finally:
            self.pauses -= 1
            may_query = not (self.context.is_compiling_list or self.context.is_within_begin)
            if self.watchers and may_query and not self.pauses:
                self.start()


def counters_of(context: Context) -> Counters:
    context.counters = context.counters or Counters(context)
    return context.counters


class UnseenWork:
    """What one watcher has learnt from the counters of the contexts that it has met."""

    def __init__(self, is_wanted: bool) -> None:
        self.is_wanted = is_wanted
        self.detections: dict[Context, int] = {}  # when each context's counters were last checked
        self.uncounted: set[Context] = set()  # whose counters have not been read since they began

    def meet(self, context: Context) -> None:
        if self.is_wanted:
            with (counters := counters_of(context)).paused():  # they start when the pause ends
                counters.watchers.add(self)
            self.detections[context] = counters.detections
            self.uncounted.add(context)

    def paused(self, context: Context, family: Family) -> AbstractContextManager[None]:
        return (
            counters_of(context).paused() if self.is_wanted and family not in RUN_NO_SHADER else nullcontext()
        )

    def is_found(self, context: Context) -> bool:
        """Say whether the counters have shown more work since the last time that this was asked."""
        if not self.is_wanted:
            return False
        earlier, self.detections[context] = self.detections[context], counters_of(context).detections
        return self.detections[context] > earlier

    def read(self, context: Context, is_new: bool, is_last: bool) -> None:
        """Read the counters of the current context, which may be about to end."""
        with (counters := counters_of(context)).paused():
            if counters.targets and not is_new:
                self.uncounted.discard(context)
            if is_last:
                counters.watchers.discard(self)

    def let_go(self) -> None:
        for each in self.detections:
            counters_of(each).watchers.discard(self)

    def may_be_missed(self) -> bool:
        """Say whether a process that is ending may have drawn from C, and no counter could show it."""
        if self.detections or not self.is_wanted:
            return bool(self.uncounted)
        # If no binding has asked for a function of OpenGL's, then it is code in C that has loaded it.
        return any(True for _ in systems()) and not HOOKS
