"""What every part does in the same way: its clock, its draw, and its life from making to closing."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.lighting.light import Light
from glports.cpu_reference.scene import Scene, State, require
from glports.ports.support.driver import describe_error
from glports.ports.support.glsl import Line
from glports.ports.support.shaders import ShaderSet
from glports.ports.support.spec import PortSpec
from glports.tools.parts import gl_state
from glports.tools.parts.arguments import Matrices, duration, light_of, matrices_of
from glports.tools.parts.context import Context

STEP = 1 / 60  # seconds
MOST_SECONDS = 1.0  # in one call. A program that has stalled should not stall again to catch up
ROUNDING = 1e-4  # of a step. Sixty frames of 1 / 60 s must come to sixty steps, however their sum rounds


class Closes(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closes)


class Glsl330(ShaderSet):
    """The shaders that a part draws with use nothing past GLSL 3.30, so only their `#version` changes."""

    def source(self, slot: str, within: tuple[str, ...] = ()) -> list[Line]:
        lines = super().source(slot, within)
        return lines if within else [lines[0]._replace(code="#version 330 core"), *lines[1:]]


class Part(ABC):
    """Names with an underscore are for the subclasses, and for tools/check/partcheck.py."""

    dtype: ClassVar[np.dtype]  # of a record in `buffer`
    _is_lit: ClassVar[bool] = False  # whether it binds a material's maps and a sky
    _scene: Scene[Any]  # as the part was made, but with the parameters that it has now

    @contextmanager
    def _making(self, port: PortSpec[Any]) -> Iterator[ShaderSet]:
        """For the block in which a subclass makes its passes. If one refuses its input, nothing is left."""
        self._carried = 0.0  # seconds that did not fill a step
        self._is_closed = False
        with ExitStack() as self._objects:
            self._context = self._own(Context(type(self).__name__))
            driver = self._context.driver
            blocks = port.variants[port.default_variant].vertex_storage_blocks
            self._has_compute = driver.version >= port.gl_version and driver.vertex_storage_blocks >= blocks
            self._bindings = gl_state.bindings(self._has_compute)
            lighting = gl_state.lighting_state(self._has_compute) if self._is_lit else []
            self._draw_state = [*gl_state.draw_state(driver.version), *lighting]
            self._upload_state = [] if self._has_compute else gl_state.buffer_textures()
            shaders = ShaderSet() if self._has_compute else Glsl330()
            try:
                with self._working([*self._upload_state, *gl_state.making_state(), *lighting]):
                    yield shaders
            except BaseException:
                self._objects.close()
                # The pass that failed cannot close itself. It may have needed a program to know its limits.
                for program in filter(GL.glIsProgram, shaders.stages):
                    GL.glDeleteProgram(program)
                raise
            self._objects = self._objects.pop_all()

    def _own(self, made: C) -> C:
        return self._objects.enter_context(closing(made))

    def _require_usable(self) -> None:
        require(not self._is_closed, f"this {type(self).__name__} is closed; make a new one")
        self._context.require_current()

    @contextmanager
    def _working(self, further: Sequence[gl_state.Setting] = ()) -> Iterator[None]:
        try:
            with gl_state.set_aside([*self._bindings, *further]):
                yield
        except GLError as error:
            raise CannotRun(f"{type(self).__name__}: {describe_error(error)}") from error

    def step(self, seconds: float) -> None:
        """Take the fixed steps that fit, and carry the rest over. One call takes a second's worth at most."""
        self._require_usable()
        dt = self._seconds_in_a_step()
        waiting = self._carried + min(duration("seconds", seconds), MOST_SECONDS)
        if count := int(waiting / dt + ROUNDING):
            self._advance(count)
        self._carried = waiting - count * dt

    def _seconds_in_a_step(self) -> float:
        return float(self._scene.params.dt)

    def _advance(self, count: int) -> None:
        with self._working(self._upload_state):
            self._take_steps(count)
            self._publish()

    def _publish(self) -> None:
        if self._has_compute:  # the passes name their own readers, but the program's are unknown
            GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)

    def draw(self, view: Any, projection: Any, model: Any = None, light: Any = None) -> None:
        """Into the bound framebuffer and viewport, against its depth.

        `light` is a Light, or only the direction to the sun. Into a framebuffer that has only a depth, the
        part casts its shadow.
        """
        self._require_usable()
        matrices = matrices_of(view, projection, model)
        light = light_of(light)
        targets = gl_state.colour_targets()
        with self._working([*self._upload_state, *self._draw_state, *map(gl_state.colour_mask, targets)]):
            # An equal depth passes, so a part still shows after a depth pre-pass.
            GL.glDepthFunc(GL.GL_GEQUAL if matrices.is_depth_reversed else GL.GL_LEQUAL)
            self._draw(matrices, light, is_shadow=not targets)

    def read(self) -> State:
        """New arrays, with a row for each element, read back from `buffer`."""
        return {name: values for name, values in self._state().items() if values.ndim}

    def _state(self) -> State:
        """With the counters that the twin needs too."""
        self._require_usable()
        with self._working():
            return self._read()

    @property
    def buffer(self) -> int:
        """The GL name of the buffer that holds the state, as records of `dtype`."""
        self._require_usable()
        return int(self._buffer())

    def close(self) -> None:
        """Delete every GL object. With no context current, they are taken to have gone with their own."""
        if not self._is_closed and self._context.is_any_current():
            self._context.require_current()
            self._objects.close()
        self._is_closed = True

    def __enter__(self) -> Self:
        self._require_usable()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _take_steps(self, count: int) -> None: ...

    @abstractmethod
    def _draw(self, matrices: Matrices, light: Light, is_shadow: bool) -> None: ...

    @abstractmethod
    def _read(self) -> State: ...

    @abstractmethod
    def _buffer(self) -> int: ...
