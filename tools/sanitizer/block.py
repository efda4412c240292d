"""`with sanitize() as run`: sanitize a block, and compare its results with arrays. See docs/api.md."""

import math
from contextlib import ExitStack
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from glports.cpu_reference.records import leaves
from glports.cpu_reference.scene import require
from glports.tools.sanitizer.findings import NOTHING_SEEN, Finding
from glports.tools.sanitizer.intercept.contexts import Context, current
from glports.tools.sanitizer.intercept.gl import GL
from glports.tools.sanitizer.intercept.hooks import hooked_function
from glports.tools.sanitizer.report import matches
from glports.tools.sanitizer.snapshot import textures
from glports.tools.sanitizer.snapshot.readback import BUFFER, TEXTURE, Key, await_shaders, words_of_buffer
from glports.tools.sanitizer.snapshot.textures import TextureLevel
from glports.tools.sanitizer.watcher import Watcher
from glports.tools.system import glslang


def name_of(given: Any) -> int:
    """Return the GL name of one of moderngl's objects. A name is returned as it is."""
    return int(getattr(given, "glo", given))


def current_context() -> Context:
    context = current()
    require(context, "no OpenGL context is current")
    assert context
    return context


def read_level(texture: int, level: int, is_the_programs: bool = False) -> tuple[np.ndarray, TextureLevel]:
    """Read one level of a texture back, and return its texels and its description.

    The shape is (height, width, channels), with a depth first if it has one, and with no axis for a single
    channel.
    """
    context = current_context()
    with context.errors_hidden():
        require(GL.glIsTexture(texture), f"{texture} is not the name of a texture")
        target = textures.target_of(texture)
        require(target != GL.GL_TEXTURE_BUFFER, "a buffer texture has no texels of its own; read its buffer")
        require(not target.is_multisample, "a multisampled texture cannot be read")
        with textures.texture_bound(target, texture):
            described = textures.describe_level(context, target, level)
        require(described, f"the texture {texture} has no level {level}")
        assert described
        texels = textures.texels_of(
            context, described, hooked_function("glGetTexImage") if is_the_programs else None
        )
    if target in (GL.GL_TEXTURE_1D, GL.GL_TEXTURE_1D_ARRAY):
        texels = texels[:, 0]
    if not target.has_layers:
        texels = texels[0]
    return (texels[..., 0] if described.readback.format.channels == 1 else texels), described


def read_texture(texture: object, level: int = 0) -> np.ndarray:
    """Read a texture, given by its GL name or as moderngl's object, in its own type.

    The shape is (height, width[, channels]), bottom row first. Issue the barrier first if a shader wrote it.
    """
    return read_level(name_of(texture), level, is_the_programs=True)[0]


class Sanitized:
    """A block whose dispatches and draws are sanitized. It fails at its end if any of them was not run."""

    def __init__(self) -> None:
        self._watcher = Watcher()
        self._report = self._watcher.report
        self._history = self._watcher.keep_history()
        self._stack = ExitStack()

    def __enter__(self) -> "Sanitized":
        glslang.require()
        self._stack.enter_context(self._watcher.watching())
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> None:
        __tracebackhide__ = True
        self._stack.close()
        if not error:
            self._require_all_run()

    @property
    def findings(self) -> list[Finding]:
        """The errors."""
        return self._report.errors

    @property
    def warnings(self) -> list[Finding]:
        return self._report.warnings

    @property
    def not_run(self) -> list[str]:
        return self._report.not_run

    @property
    def not_judged(self) -> list[str]:
        return self._report.not_judged

    @property
    def commands(self) -> int:
        """The dispatches and draws that were run on the CPU."""
        return self._report.commands

    @property
    def compared(self) -> int:
        """The values that were compared with the driver's."""
        return self._report.compared

    def assert_matches(
        self, buffer: object, expected: ArrayLike, rtol: float = 0.0, atol: float = 0.0
    ) -> None:
        """A buffer, given by its GL name or as moderngl's object, must hold this array."""
        __tracebackhide__ = True
        expected, context = matches.numbers_in(expected), current_context()
        self._require_no_errors(rtol, atol)
        with context.errors_hidden():
            require(GL.glIsBuffer(name := name_of(buffer)), f"{name} is not the name of a buffer")
            await_shaders(context)
            words = words_of_buffer(context, name)
        known = self._history.references_of((context.group, Key(BUFFER, name)), words)
        got = matches.laid_out(words, known, expected)
        is_unset = self._unset(context, Key(BUFFER, name), words.shape)
        tolerance = matches.Tolerance(rtol, atol)
        for (field, own), (_, wanted) in zip(leaves(got), leaves(expected), strict=True):
            self._require_set(context, Key(BUFFER, name), field, matches.known_at(own, words, is_unset))
            self._compare(field, own, wanted, matches.known_at(own, words, known), tolerance)

    def assert_texture_matches(
        self, texture: object, expected: ArrayLike, rtol: float = 0.0, atol: float = 0.0, level: int = 0
    ) -> None:
        """Assert that a level of a texture holds this array.

        The shape is (height, width[, channels]), bottom row first. For a format like RGBA8, give values from
        0 to 1, or else integers.
        """
        __tracebackhide__ = True
        expected, context = matches.numbers_in(expected), current_context()
        self._require_no_errors(rtol, atol)
        with context.errors_hidden():
            await_shaders(context)
        texels, described = read_level(name := name_of(texture), level)
        readback, shape = described.readback, (*described.extent[::-1], described.readback.format.channels)
        if expected.shape not in (texels.shape, (*texels.shape, 1)):
            shapes = f"expected has {expected.shape}, and the texture has {texels.shape}"
            raise AssertionError(f"the shapes differ: {shapes}")
        words, own = readback.words(texels), readback.format
        got = words.view("f4" if readback.is_normalised else f"{readback.scalar.kind}4").reshape(texels.shape)
        key = Key(TEXTURE, name, level)
        self._require_set(context, key, "", self._unset(context, key, shape).reshape(got.shape))
        known = self._history.references_of((context.group, key), words).reshape(got.shape)
        tolerance = matches.Tolerance(rtol, atol, 1, max(own.steps), own.relative_step)
        if readback.is_normalised and expected.dtype.kind in "iu":
            got, scale = texels.astype(np.float32), np.iinfo(readback.scalar).max
            known["exact"] *= scale
            known["spread"] *= scale
            tolerance = tolerance._replace(step=1)
        self._compare("", got, expected.reshape(got.shape), known, tolerance)

    def _unset(self, context: Context, key: Key, shape: tuple[int, ...]) -> np.ndarray:
        """Return whether each word of a buffer or a texture's level is unset."""
        validity = self._watcher.state_of(context).objects.fills.validity(key, shape)
        return np.zeros(math.prod(shape), bool) if validity is None else validity.astype(bool)

    def _require_set(self, context: Context, key: Key, name: str, is_unset: np.ndarray) -> None:
        __tracebackhide__ = True
        if is_unset.any():
            cause = self._watcher.state_of(context).objects.fills.cause_of(key)
            raise AssertionError(f"{matches.describe_unset(name, is_unset)}. {cause}")

    def _compare(
        self,
        name: str,
        got: np.ndarray,
        expected: np.ndarray,
        known: np.ndarray,
        tolerance: matches.Tolerance,
    ) -> None:
        __tracebackhide__ = True
        if not got.size:
            raise AssertionError("expected is empty, so nothing was compared")
        match = matches.matched(name, got, expected, known, self._history, tolerance)
        if match.failure:
            raise AssertionError("\n".join([match.failure, *map(repr, self.warnings)]))
        if match.weak:
            weak = f"{match.weak:,} of the {got.size:,} values of an array"
            self._report.could_not_judge(f"{weak}, which have no useful tolerance")

    def _require_no_errors(self, rtol: float, atol: float) -> None:
        """Fail if the block has an error, since its numbers could then be right only by luck."""
        __tracebackhide__ = True
        matches.require_tolerances(rtol, atol)
        self._watcher.catch_up()
        if self.findings:
            errors = "\n".join(map(repr, self.findings))
            raise AssertionError(f"the block has an error, so its values prove nothing:\n{errors}")
        self._require_all_run()

    def _require_all_run(self) -> None:
        __tracebackhide__ = True
        if self.not_run:
            raise AssertionError("\n".join(f"not run: {what}" for what in self.not_run))
        if not self._report.seen:
            raise AssertionError(NOTHING_SEEN)


def sanitize() -> Sanitized:
    """Return a context manager, within which dispatches and draws are run on the CPU too."""
    return Sanitized()
