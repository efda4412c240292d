"""How moderngl, pyglet, arcade and vispy spell the GL calls and constants that a message names.

tests/sanitizer/test_spellings.py runs every spelling.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from glports.tools.sanitizer.intercept.places import Library


class Spelling(NamedTuple):
    """One thing to do, in each library. Each text may refer to the pattern's groups."""

    pattern: str  # that finds it in a message
    raw: str = r"\g<0>"  # the GL calls, for a library that has nothing of its own
    moderngl: str = ""
    pyglet: str = ""  # and arcade, which is built on it
    vispy: str = ""


COMPARISONS = {"LESS": "<", "LEQUAL": "<=", "EQUAL": "==", "GEQUAL": ">=", "GREATER": ">", "ALWAYS": "1"}
OBJECTS = {"Buffer": "buffer", "Texture": "texture", "Framebuffer": "framebuffer", "Program": "program"}
SET_PARAMETER = "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_"

# An earlier row takes its words out of the message, so that no later row finds them again.
SPELLINGS = (
    Spelling(r"glMemoryBarrier\(GL_(?!QUERY|CLIENT)(\w+)\)", moderngl=r"ctx.memory_barrier(moderngl.\1)"),
    Spelling(r"glMemoryBarrier\b(?!\()", "glMemoryBarrier(GL_ALL_BARRIER_BITS)", "ctx.memory_barrier()"),
    *(
        Spelling(
            rf"glDepthMask\(GL_{flag.upper()}\)",
            moderngl=f"ctx.fbo.depth_mask = {flag}",
            vispy=f"gloo.set_depth_mask({flag})",
        )
        for flag in ("True", "False")
    ),
    *(
        Spelling(
            rf"glDepthFunc\(GL_{name}\)",
            moderngl=f'ctx.depth_func = "{sign}"',
            vispy=f'gloo.set_depth_func("{name.lower()}")',
        )
        for name, sign in COMPARISONS.items()
    ),
    *(
        Spelling(
            rf"{function}\(GL_{value.upper()}\)",
            moderngl=f'ctx.{state} = "{value}"',
            vispy=f'gloo.set_{state}("{value}")',
        )
        for function, state, values in (
            ("glFrontFace", "front_face", ("cw", "ccw")),
            ("glCullFace", "cull_face", ("front", "back")),
        )
        for value in values
    ),
    *(
        Spelling(
            rf"gl{verb.title()}\(GL_{name}\)",
            moderngl=f"ctx.{verb}(moderngl.{name})",
            vispy=f"gloo.set_state({name.lower()}={verb == 'enable'})",
        )
        for verb in ("enable", "disable")
        for name in ("BLEND", "CULL_FACE", "DEPTH_TEST")
    ),
    Spelling(
        r"glEnable\(GL_PROGRAM_POINT_SIZE\)|(?<!\()GL_PROGRAM_POINT_SIZE",
        "glEnable(GL_PROGRAM_POINT_SIZE)",
        "ctx.enable(moderngl.PROGRAM_POINT_SIZE)",
    ),
    Spelling(
        r"glDisable\(GL_RASTERIZER_DISCARD\)|(?<!\()GL_RASTERIZER_DISCARD",
        "glDisable(GL_RASTERIZER_DISCARD)",
        "ctx.disable(moderngl.RASTERIZER_DISCARD)",
    ),
    Spelling(r"glViewport(\([-\d, ]+\))", moderngl=r"ctx.viewport = \1", vispy=r"gloo.set_viewport\1"),
    Spelling(
        r"glClear\(GL_DEPTH_BUFFER_BIT\)|GL_DEPTH_BUFFER_BIT",
        "glClear(GL_DEPTH_BUFFER_BIT)",
        "ctx.fbo.clear(depth=1.0)  # which clears the colour too",
        vispy="gloo.clear(color=False, depth=True, stencil=False)",
    ),
    Spelling(
        r"glClear\(GL_COLOR_BUFFER_BIT\)|GL_COLOR_BUFFER_BIT",
        "glClear(GL_COLOR_BUFFER_BIT)",
        "ctx.fbo.clear()  # which clears the depths too",
        vispy="gloo.clear(color=True, depth=False, stencil=False)",
    ),
    Spelling(
        r"glClearBuffer(u?)iv",
        r"glClearBuffer\1iv(GL_COLOR, 0, (GL\1int * 4)())",
        "texture.write(bytes(len(texture.read())))",
    ),
    Spelling(r"glPixelStorei\(GL_UNPACK_ALIGNMENT, (\d)\)", moderngl=r"texture.write(data, alignment=\1)"),
    Spelling(r"glPixelStorei\(GL_PACK_ALIGNMENT, (\d)\)", moderngl=r"data = ctx.fbo.read(alignment=\1)"),
    Spelling(
        r"glVertexAttribDivisor(?!\(\w+, 0\))",
        "glVertexAttribDivisor(location, 1)",
        'vao = ctx.vertex_array(program, [(buffer, "2f/i", name)])  # end its format with /i',
        vispy="program[name] = gloo.VertexBuffer(data, divisor=1)",
    ),
    Spelling(
        r"glDrawBuffers",
        "glDrawBuffers(2, (GLenum * 2)(GL_COLOR_ATTACHMENT0, GL_COLOR_ATTACHMENT1))",
        "ctx.framebuffer([first, second]).use()",
    ),
    Spelling(
        r"(?<=a depth buffer, attached at )GL_DEPTH_ATTACHMENT",
        "",
        "ctx.framebuffer(first, ctx.depth_renderbuffer(first.size)).use()",
    ),
    *(
        Spelling(rf"glDelete{kind}s?\b", "", f"{name}.release()", f"{name}.delete()", f"{name}.delete()")
        for kind, name in OBJECTS.items()
    ),
    Spelling(r"glDeleteVertexArrays", "", "vao.release()", "vao.delete()"),
    Spelling(r"glGenerateMipmap", "glGenerateMipmap(GL_TEXTURE_2D)", "texture.build_mipmaps()"),
    *(
        Spelling(
            rf"\bGL_{name}\b",
            f"{SET_PARAMETER}MIN_FILTER, GL_{name}); {SET_PARAMETER}MAG_FILTER, GL_{name})",
            f"texture.filter = moderngl.{name}, moderngl.{name}",
            vispy=f'texture.interpolation = "{name.lower()}"',
        )
        for name in ("NEAREST", "LINEAR")
    ),
    Spelling(
        r"GL_TEXTURE_COMPARE_MODE",
        f"{SET_PARAMETER}COMPARE_MODE, GL_NONE)  # or GL_COMPARE_REF_TO_TEXTURE, for on",
        'texture.compare_func = ""  # or "<=", for on',
    ),
    Spelling(r"\bgl[A-Z]\w+\(((GL_\w+|-?[\d.]+)(, )?)*\)"),  # any other call whose arguments are all given
)


def code_for(spelling: Spelling, found: re.Match[str], library: Library) -> str:
    """Return the library's own code, or else the raw calls. PyOpenGL makes those for moderngl and vispy."""
    has_pyglet = library in (Library.PYGLET, Library.ARCADE)
    if (own := spelling.pyglet if has_pyglet else getattr(spelling, library)) or not spelling.raw:
        return found.expand(own)
    package, module = ("pyglet", "gl") if has_pyglet else ("OpenGL", "GL")
    calls = re.sub(r"\b(?=gl[A-Z]|GL)", f"{module}.", found.expand(spelling.raw))
    condition = "  # with the texture bound" if "GL_TEXTURE_2D" in calls else ""
    return f"from {package} import {module}; {calls}{condition}"


def spellings_in(text: str, library: Library) -> Iterator[tuple[str, str]]:
    """Yield each GL name in a text that the table knows, with the code to type for it."""
    for spelling in SPELLINGS if library else ():
        for found in re.finditer(spelling.pattern, text):
            if code := code_for(spelling, found, library):
                yield found[0].partition("(")[0], code
        text = re.sub(spelling.pattern, "", text)


def spelt_for(library: Library, cure: str, message: str) -> list[str]:
    """Return a line for each GL name in a cure, or else in its message, as this library spells it."""
    found = [*spellings_in(cure, library)] or spellings_in(message, library)
    return [f"{name} in {library}: {code}" for name, code in dict.fromkeys(found)]
