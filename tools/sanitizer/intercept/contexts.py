"""Find which context is current, what it can do, and which others share its objects."""

import ctypes
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from glports.tools.sanitizer.intercept.gl import GL, current_handle, integer, text_of

MOST_ERRORS = 8  # a context that is lost may never run out of them
NEVER = 9, 9  # a version that no driver has
# For each feature: the versions of OpenGL and of OpenGL ES that have it, and extensions that bring it sooner.
FEATURES = {
    "framebuffers": ((3, 0), (2, 0), "ARB_framebuffer_object"),
    "OpenGL 3": ((3, 0), (3, 0), ""),
    "sRGB framebuffers": ((3, 0), NEVER, "ARB_framebuffer_sRGB EXT_framebuffer_sRGB EXT_sRGB_write_control"),
    "captures": ((3, 0), (3, 0), "EXT_transform_feedback"),
    "uniform blocks": ((3, 1), (3, 0), "ARB_uniform_buffer_object"),
    "primitive queries": ((3, 0), (3, 2), "EXT_transform_feedback"),
    "restart index": ((3, 1), NEVER, ""),
    "sync": ((3, 2), (3, 0), "ARB_sync"),
    "depth clamp": ((3, 2), NEVER, "ARB_depth_clamp"),
    "provoking vertex": ((3, 2), NEVER, "ARB_provoking_vertex"),
    "sample positions": ((3, 2), (3, 1), "ARB_texture_multisample"),
    "layers": ((3, 2), (3, 2), ""),
    "divisors": ((3, 3), (3, 0), "ARB_instanced_arrays"),
    "samplers": ((3, 3), (3, 0), "ARB_sampler_objects"),
    "swizzles": ((3, 3), (3, 0), "ARB_texture_swizzle"),
    "dual-source blending": ((3, 3), NEVER, "ARB_blend_func_extended"),
    "per-buffer blending": ((4, 0), (3, 2), "ARB_draw_buffers_blend"),
    "sample shading": ((4, 0), (3, 2), "ARB_sample_shading OES_sample_shading"),
    "capture objects": ((4, 0), (3, 0), "ARB_transform_feedback2"),
    "pipelines": ((4, 1), (3, 1), "ARB_separate_shader_objects"),
    "viewports": ((4, 1), NEVER, "ARB_viewport_array"),
    "barriers": ((4, 2), (3, 1), "ARB_shader_image_load_store ARB_shader_storage_buffer_object"),
    "counters": ((4, 2), (3, 1), "ARB_shader_atomic_counters"),
    "immutable textures": ((4, 2), (3, 0), "ARB_texture_storage"),
    "compute": ((4, 3), (3, 1), "ARB_compute_shader"),
    "storage blocks": ((4, 3), (3, 1), "ARB_shader_storage_buffer_object"),
    "attribute bindings": ((4, 3), (3, 1), "ARB_vertex_attrib_binding"),
    "fixed restart": ((4, 3), (3, 0), "ARB_ES3_compatibility"),
    "stencil textures": ((4, 3), (3, 1), "ARB_stencil_texturing"),
    "buffer texture ranges": ((4, 3), (3, 2), "ARB_texture_buffer_range"),
    "multisample parameters": ((4, 3), (3, 1), "ARB_texture_storage_multisample"),
    "debug": ((4, 3), (3, 2), "KHR_debug"),
    "clip control": ((4, 5), NEVER, "ARB_clip_control"),
    "direct state access": ((4, 5), NEVER, "ARB_direct_state_access"),
    "texture sub-images": ((4, 5), NEVER, "ARB_get_texture_sub_image"),
    "texture barrier": ((4, 5), NEVER, "ARB_texture_barrier NV_texture_barrier"),
    "offset clamp": ((4, 6), NEVER, "ARB_polygon_offset_clamp EXT_polygon_offset_clamp"),
    "anisotropy": ((4, 6), NEVER, "EXT_texture_filter_anisotropic"),
    "statistics": ((4, 6), NEVER, "ARB_pipeline_statistics_query"),
    "sRGB decode": (NEVER, NEVER, "EXT_texture_sRGB_decode"),
}


@dataclass(eq=False)
class ShareGroup:
    """Contexts that share their objects.

    No window system says which do, so each group gets a sync object, which only its own contexts can see.
    """

    token: int | None
    label: str
    compiled: dict[int, Any] = field(default_factory=dict)  # see snapshot/programs.py
    linked: dict[int, Any] = field(default_factory=dict)
    buffer_texture_formats: dict[int, int] = field(default_factory=dict)  # see snapshot/recorded_state.py


def string(address: int | None) -> str:
    return ctypes.string_at(address).decode(errors="replace") if address else ""


class Context:
    """One OpenGL context: its version, its features, and the errors that the program has yet to hear of.

    A feature is known by its extension too, since NVIDIA gives exactly the version that was asked for.
    """

    def __init__(self) -> None:
        self.errors: list[int] = []  # the program's own, which we have had to take from the driver
        self.errors_asked_for = 0  # how often its glGetError has been given one of those
        self.take_errors()
        self.renderer = string(GL.glGetString(GL.GL_RENDERER))
        self.version_string = string(GL.glGetString(GL.GL_VERSION))
        self.is_es = self.version_string.startswith("OpenGL ES")
        major, minor = map(int, re.findall(r"\d+", self.version_string)[:2])
        self.version = major, minor
        if major >= 3:
            count = integer(GL.GL_NUM_EXTENSIONS)
            self.extensions = frozenset(string(GL.glGetStringi(GL.GL_EXTENSIONS, n)) for n in range(count))
        else:
            self.extensions = frozenset(string(GL.glGetString(GL.GL_EXTENSIONS)).split())
        self.features = {
            name
            for name, (since_desktop, since_es, extensions) in FEATURES.items()
            if self.version >= (since_es if self.is_es else since_desktop)
            or any(f"GL_{each}" in self.extensions for each in extensions.split())
        }
        has_old_features = self.version < (3, 1) or "GL_ARB_compatibility" in self.extensions
        self.is_compatible = has_old_features and not self.is_es
        self.is_compiling_list = False
        self.is_within_begin = False
        self.deferred_list = 0  # see defer_draw() in snapshot/immediate.py
        self.counters: Any = None  # see hazards/counters.py
        self.client_arrays: dict[int, int] = {}  # see note_client_array() in hazards/overruns.py
        self.polygon_mode: int | None = None  # for this and the next, see snapshot/recorded_state.py
        self.texture_buffer: int | None = None
        with self.errors_hidden():
            groups = (each.group for each in CONTEXTS.values())
            self.group: ShareGroup = next(filter(self.is_in, groups), None) or self.new_group()

    def has(self, feature: str) -> bool:
        assert feature in FEATURES
        return feature in self.features

    def new_group(self) -> ShareGroup:
        token = GL.glFenceSync(GL.GL_SYNC_GPU_COMMANDS_COMPLETE, 0) if self.has("sync") else None
        group = ShareGroup(token, secrets.token_hex(8) if self.has("debug") else "")
        if token and group.label:
            GL.glObjectPtrLabel(token, -1, group.label.encode())
        return group

    def is_in(self, group: ShareGroup) -> bool:
        if not (group.token and self.has("sync") and GL.glIsSync(group.token)):
            return False
        return not self.has("debug") or text_of(GL.glGetObjectPtrLabel, group.token) == group.label

    def take_errors(self) -> list[int]:
        """Take and return the driver's pending errors. The first is kept for the program's glGetError."""
        taken = drain_errors()
        if not self.errors:
            self.errors += taken[:1]
        if self.errors:
            CONTEXTS_WITH_ERRORS.add(self)
        return taken

    @contextmanager
    def errors_hidden(self) -> Iterator[None]:
        """Hide from the program the errors and debug messages of the calls made in the block."""
        self.take_errors()
        is_debugging = "debug" in self.features and GL.glIsEnabled(GL.GL_DEBUG_OUTPUT)
        if is_debugging:
            GL.glDisable(GL.GL_DEBUG_OUTPUT)
        try:
            yield
        finally:
            drain_errors()
            if is_debugging:
                GL.glEnable(GL.GL_DEBUG_OUTPUT)


CONTEXTS: dict[int, Context] = {}  # by handle
CONTEXTS_WITH_ERRORS: set[Context] = set()  # while this is empty, glGetError need not look for its context


def drain_errors() -> list[int]:
    found: list[int] = []
    while len(found) < MOST_ERRORS and (error := GL.glGetError()):
        found.append(error)
    return found


def current() -> Context | None:
    """Return this thread's context, if it has one.

    A new context may have the handle of a destroyed one, so the group's sync object is checked too.
    """
    if not (handle := current_handle()):
        return None
    known = CONTEXTS.get(handle)
    if not known or not (known.is_within_begin or not known.group.token or GL.glIsSync(known.group.token)):
        if known:
            CONTEXTS_WITH_ERRORS.discard(CONTEXTS.pop(handle))
        CONTEXTS[handle] = known = Context()
    return known


def take_saved_error() -> int:
    """Return the program's error that we have taken from the driver, or 0. glGetError must give it first."""
    context = current()
    if not (context and context.errors) or context.is_within_begin:
        return 0
    CONTEXTS_WITH_ERRORS.discard(context)
    drain_errors()  # a driver keeps only the first
    context.errors_asked_for += 1
    return context.errors.pop()
