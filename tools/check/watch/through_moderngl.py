"""moderngl calls OpenGL from C, where no stand-in can see it. So its methods are reported as the GL calls
that they make, with the same objects bound beforehand as they would bind themselves."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial, wraps
from typing import Any
from unittest.mock import patch

from OpenGL import GL

from glports.tools.check.watch.calls import HANDLERS, handled, unwatched

Call = Callable[[], Any]
INDEX_TYPES = {1: GL.GL_UNSIGNED_BYTE, 2: GL.GL_UNSIGNED_SHORT, 4: GL.GL_UNSIGNED_INT}
TEXTURES = ("Texture", "Texture3D", "TextureArray", "TextureCube")
# By the method that makes one: the class, and the end of the names of the GL calls.
OBJECTS = {
    "buffer": ("Buffer", "Buffers"),
    "_vertex_array": ("VertexArray", "VertexArrays"),
    "program": ("Program", "Program"),
    "compute_shader": ("ComputeShader", "Program"),
    "framebuffer": ("Framebuffer", "Framebuffers"),
    "renderbuffer": ("Renderbuffer", "Renderbuffers"),
    "depth_renderbuffer": ("Renderbuffer", "Renderbuffers"),
    "sampler": ("Sampler", "Samplers"),
    "texture": ("Texture", "Textures"),
    "depth_texture": ("Texture", "Textures"),
    "texture3d": ("Texture3D", "Textures"),
    "texture_array": ("TextureArray", "Textures"),
    "texture_cube": ("TextureCube", "Textures"),
}


def told(name: str, *arguments: Any, result: Any = None) -> None:
    """Report a call that has been made, or is about to be, as part of another."""
    handled(name, arguments, lambda: result)


def bind(program: Any, indirect: tuple[int, Any] | None = None, vertex_array: Any = None) -> None:
    with unwatched():
        GL.glUseProgram(program.glo)
        if indirect:
            GL.glBindBuffer(indirect[0], indirect[1].glo)
        if vertex_array:
            GL.glBindVertexArray(vertex_array.glo)


def run(call: Call, self: Any, group_x: int, group_y: int, group_z: int) -> Any:
    bind(self)
    return handled("glDispatchCompute", (group_x, group_y, group_z), call)


def run_indirect(call: Call, self: Any, buffer: Any, offset: int) -> Any:
    bind(self, (GL.GL_DISPATCH_INDIRECT_BUFFER, buffer))
    return handled("glDispatchComputeIndirect", (offset,), call)


def render(call: Call, self: Any, mode: int | None, vertices: int, first: int, instances: int) -> Any:
    mode = self.mode if mode is None else mode
    count = self.vertices if vertices < 0 else vertices
    instances = self.instances if instances < 0 else instances
    with self.scope or nullcontext():
        bind(self.program, vertex_array=self)
        if not self.index_buffer:
            return handled("glDrawArraysInstanced", (mode, first, count, instances), call)
        size = self.index_element_size
        return handled(
            "glDrawElementsInstanced", (mode, count, INDEX_TYPES[size], first * size, instances), call
        )


def render_indirect(call: Call, self: Any, buffer: Any, mode: int | None, count: int, first: int) -> Any:
    mode = self.mode if mode is None else mode
    commands = 20 * first, buffer.size // 20 - first if count < 0 else count, 20
    with self.scope or nullcontext():
        bind(self.program, (GL.GL_DRAW_INDIRECT_BUFFER, buffer), self)
        if not self.index_buffer:
            return handled("glMultiDrawArraysIndirect", (mode, *commands), call)
        return handled(
            "glMultiDrawElementsIndirect", (mode, INDEX_TYPES[self.index_element_size], *commands), call
        )


def transform(call: Call, self: Any, buffer: Any, buffer_offset: int, **draw: Any) -> Any:
    buffers = buffer if isinstance(buffer, list | tuple) else [buffer]
    with unwatched():
        for index, each in enumerate(buffers):
            size = each.size - buffer_offset
            GL.glBindBufferRange(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, each.glo, buffer_offset, size)
    told("glBeginTransformFeedback", None)
    try:
        return render(call, self, **draw)
    finally:
        told("glEndTransformFeedback")
        with unwatched():  # moderngl leaves them bound, and gives its user no way to unbind them
            for index in range(len(buffers)):
                GL.glBindBufferBase(GL.GL_TRANSFORM_FEEDBACK_BUFFER, index, 0)


def made(kind: str, call: Call, **given: Any) -> Any:
    result = call()
    if not kind.endswith("Program") or result.glo:
        told(f"glCreate{kind}", result=result.glo)
    if kind == "Program":
        told("glLinkProgram", result.glo)
    elif kind == "Buffers":
        told("glNamedBufferData", result.glo, result.size, given["data"], 0)
    return result


def released(kind: str, call: Call, self: Any) -> Any:
    if type(self.mglo).__name__ == "InvalidObject":
        return call()
    return handled(f"glDelete{kind}", (self.glo,), call)


def size_of(buffer: Any, size: int, offset: int) -> int:
    return buffer.size - offset if size < 0 else size


def orphan(call: Call, self: Any, size: int) -> Any:
    return handled("glNamedBufferData", (self.glo, size_of(self, size, 0), None, 0), call)


def write(call: Call, self: Any, data: Any, offset: int = 0, **chunks: int) -> Any:
    size = self.size if chunks else memoryview(data).nbytes
    return handled("glNamedBufferSubData", (self.glo, offset, size, data), call)


def clear(call: Call, self: Any, size: int, offset: int, chunk: Any) -> Any:
    return handled("glClearNamedBufferSubData", (self.glo, 0, offset, size_of(self, size, offset)), call)


def read(call: Call, self: Any, size: int = -1, offset: int = 0, **others: Any) -> Any:
    into(others)
    return handled("glGetNamedBufferSubData", (self.glo, offset, size_of(self, size, offset)), call)


def copy_buffer(
    call: Call, self: Any, dst: Any, src: Any, size: int, read_offset: int, write_offset: int
) -> Any:
    size = size_of(src, size, read_offset)
    return handled("glCopyNamedBufferSubData", (src.glo, dst.glo, read_offset, write_offset, size), call)


def into(given: dict[str, Any]) -> None:
    """read_into() may be given one of moderngl's buffers to fill."""
    if type(buffer := given.get("buffer")).__name__ == "Buffer":
        told("glNamedBufferSubData", buffer.glo, 0, buffer.size, None)  # type: ignore[union-attr]


def of_texture(name: str, call: Call, self: Any, **given: Any) -> Any:
    into(given)
    return handled(name, (self.glo, given.get("level", 0)), call)


def read_pixels(call: Call, self: Any, **given: Any) -> Any:
    into(given)
    return handled("glReadFramebuffer", (self.glo,), call)


HOOKS: dict[tuple[str, str], Callable[..., Any]] = {
    ("ComputeShader", "run"): run,
    ("ComputeShader", "run_indirect"): run_indirect,
    ("VertexArray", "render"): render,
    ("VertexArray", "render_indirect"): render_indirect,
    ("VertexArray", "transform"): transform,
    ("Context", "memory_barrier"): lambda call, barriers, **_: handled("glMemoryBarrier", (barriers,), call),
    ("Context", "finish"): lambda call, self: handled("glFinish", (), call),
    ("Context", "copy_buffer"): copy_buffer,
    ("Buffer", "orphan"): orphan,
    ("Buffer", "clear"): clear,
    **{("Buffer", name): write for name in ("write", "write_chunks")},
    **{("Buffer", name): read for name in ("read", "read_into", "read_chunks", "read_chunks_into")},
    **{("Framebuffer", name): read_pixels for name in ("read", "read_into")},
    **{
        (of, name): partial(of_texture, "glGetTextureImage")
        for of in TEXTURES
        for name in ("read", "read_into")
    },
    **{(of, "write"): partial(of_texture, "glTextureSubImage") for of in TEXTURES},
    **{("Context", method): partial(made, kind) for method, (_, kind) in OBJECTS.items()},
    **{(of, "release"): partial(released, kind) for of, kind in OBJECTS.values()},
}


def hooked(method: Callable[..., Any], hook: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method)

    @wraps(method)
    def stand_in(*arguments: Any, **named: Any) -> Any:
        call = partial(method, *arguments, **named)
        if not HANDLERS:
            return call()
        GL.glGetError()  # moderngl lets errors lie, and PyOpenGL would raise one at our next call
        given = signature.bind(*arguments, **named)
        given.apply_defaults()
        return hook(call, **given.arguments)

    return stand_in


@contextmanager
def moderngl_hooked(anyway: bool) -> Iterator[None]:
    """If the program has imported moderngl; or `anyway` if it is installed, for one that has yet to."""
    with ExitStack() as patches:
        if "moderngl" in sys.modules or (anyway and importlib.util.find_spec("moderngl")):
            import moderngl

            for (class_name, name), hook in HOOKS.items():
                of = getattr(moderngl, class_name)
                if not hasattr(method := getattr(of, name), "__wrapped__"):  # or an outer block has it
                    patches.enter_context(patch.object(of, name, hooked(method, hook)))
        yield
