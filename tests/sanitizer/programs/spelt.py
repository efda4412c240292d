"""Type each spelling for the library that is named, and ask the driver whether it has had its effect."""

import sys

import numpy as np
from OpenGL import GL
from shaders import FRAGMENT, VERTEX

from glports.tools.sanitizer.intercept import hooks
from glports.tools.sanitizer.intercept.functions import Family
from glports.tools.sanitizer.intercept.loaders import intercepted
from glports.tools.sanitizer.intercept.places import Library
from glports.tools.sanitizer.spellings import spellings_in

# A message's words, the calls that undo their effect first, and what must be true afterwards.
STATES = [
    *(
        (f"{call}(GL_{value})", f"{call}(GL_{other})", f"glGetInteger(GL_{state}) == GL_{value}")
        for call, state, other, values in (
            ("glDepthMask", "DEPTH_WRITEMASK", "TRUE", "FALSE"),
            ("glDepthMask", "DEPTH_WRITEMASK", "FALSE", "TRUE"),
            ("glDepthFunc", "DEPTH_FUNC", "NEVER", "LESS LEQUAL EQUAL GEQUAL GREATER ALWAYS NOTEQUAL"),
            ("glFrontFace", "FRONT_FACE", "CCW", "CW"),
            ("glFrontFace", "FRONT_FACE", "CW", "CCW"),
            ("glCullFace", "CULL_FACE_MODE", "FRONT_AND_BACK", "FRONT BACK"),
        )
        for value in values.split()
    ),
    *(
        (f"gl{verb}(GL_{name})", f"gl{other}(GL_{name})", f"glIsEnabled(GL_{name}) == {verb == 'Enable'}")
        for verb, other in (("Enable", "Disable"), ("Disable", "Enable"))
        for name in ("BLEND", "CULL_FACE", "DEPTH_TEST", "PROGRAM_POINT_SIZE", "RASTERIZER_DISCARD")
    ),
    ("GL_RASTERIZER_DISCARD is on", "glEnable(0x8C89)", "not glIsEnabled(GL_RASTERIZER_DISCARD)"),
    ("glViewport(0, 1, 2, 3)", "", "list(glGetInteger(GL_VIEWPORT)) == [0, 1, 2, 3]"),
    ("glDepthRange(0, 1)", "glDepthRange(1, 0)", "list(glGetFloat(GL_DEPTH_RANGE)) == [0, 1]"),
    ("lacks GL_DEPTH_BUFFER_BIT", "paint()", "glReadPixels(0, 1, 1, 1, GL_DEPTH_COMPONENT, GL_FLOAT) == 1"),
    ("GL_COLOR_BUFFER_BIT", "paint()", "not glReadPixels(0, 1, 1, 1, GL_RED, GL_FLOAT).any()"),
    (
        "glPixelStorei(GL_UNPACK_ALIGNMENT, 1)",
        "glPixelStorei(GL_UNPACK_ALIGNMENT, 4)",
        "glGetInteger(GL_UNPACK_ALIGNMENT) == 1",
    ),
    *(
        (
            f"GL_{name}",
            "",
            f"parameter(GL_TEXTURE_MIN_FILTER) == parameter(GL_TEXTURE_MAG_FILTER) == GL_{name}",
        )
        for name in ("LINEAR", "NEAREST", "LINEAR")
    ),
    ("Call glGenerateMipmap", "", "parameter(GL_TEXTURE_WIDTH, level=1) == 2"),
    (
        "glPixelStorei(GL_PACK_ALIGNMENT, 1)",
        "glPixelStorei(GL_PACK_ALIGNMENT, 4)",
        "glGetInteger(GL_PACK_ALIGNMENT) == 1",
    ),
    ("glVertexAttribDivisor", "", "has_divisor()"),
    (
        "GL_TEXTURE_COMPARE_MODE",
        "use('depths'); glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE)",
        "parameter(GL_TEXTURE_COMPARE_MODE) == GL_NONE",
    ),
    ("glClearBufferuiv", "use('counts'); attach()", "not texels().any()"),
    ("glDrawBuffers", "attach()", "glGetInteger(GL_DRAW_BUFFER1) == GL_COLOR_ATTACHMENT1"),
    (
        "a depth buffer, attached at GL_DEPTH_ATTACHMENT",
        "",
        "glGetFramebufferAttachmentParameteriv(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, "
        "GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == GL_RENDERBUFFER",
    ),
]
BARRIERS = [
    ("no glMemoryBarrier lies", "", "barriers.pop() & 0x3FEF == 0x3FEF"),
    *(
        (f"glMemoryBarrier({name})", "", f"barriers.pop() == {name}")
        for name in dir(GL)
        if name.endswith("_BARRIER_BIT")
    ),
]
DELETIONS = [
    (
        f"glDelete{kind}",
        f"glUseProgram(0); gone = handle({name}); assert glIs{test}(gone)",
        f"not glIs{test}(gone)",
    )
    for kind, name, test in (
        ("Buffers", "buffer", "Buffer"),
        ("Textures", "texture", "Texture"),
        ("Framebuffers", "framebuffer", "Framebuffer"),
        ("Program", "program", "Program"),
        ("VertexArrays", "vao", "VertexArray"),
    )
]
CASES = STATES + BARRIERS + DELETIONS
COUNTS = np.ones((4, 4), "u4")


def with_moderngl():
    import moderngl

    ctx = moderngl.create_context(standalone=True, **({"backend": "egl"} if sys.platform == "linux" else {}))
    ctx.simple_framebuffer((8, 8)).use()
    texture, first, second = (ctx.texture((4, 4), 4) for _ in range(3))
    depths, counts = ctx.depth_texture((4, 4)), ctx.texture((4, 4), 1, COUNTS, dtype="u4")
    buffer, program = ctx.buffer(bytes(64)), ctx.program(VERTEX, FRAGMENT)
    framebuffer, vao, data = ctx.framebuffer(first), ctx.vertex_array(program, buffer, "corner"), bytes(64)
    return locals() | {"handle": lambda each: each.glo, "flush": lambda: None}


def with_pyglet():
    import pyglet
    from pyglet.graphics import shader, vertexarray, vertexbuffer

    window = pyglet.window.Window(8, 8)
    texture, depths, counts = (pyglet.image.Texture.create(4, 4) for _ in range(3))
    buffer, vao = vertexbuffer.BufferObject(64), vertexarray.VertexArray()
    program = shader.ShaderProgram(shader.Shader(VERTEX, "vertex"), shader.Shader(FRAGMENT, "fragment"))
    (framebuffer := pyglet.image.Framebuffer()).attach_texture(texture)
    vao.bind()
    return locals() | {"handle": lambda each: each.id, "flush": lambda: None}


def with_vispy():
    from vispy import app, gloo

    canvas = app.Canvas(size=(8, 8), show=True, app="glfw")
    canvas.set_current()
    texture, depths, counts = (gloo.Texture2D(np.zeros((4, 4, 4), "u1")) for _ in range(3))
    data, program = np.zeros((3, 2), "f4"), gloo.Program(VERTEX, FRAGMENT)
    buffer, framebuffer = gloo.VertexBuffer(data), gloo.FrameBuffer(gloo.Texture2D((4, 4, 4)))
    for each in (texture, depths, counts, buffer, program, framebuffer):
        canvas.context.glir.associate(each.glir)
    (flush := canvas.context.flush_commands)()
    parser = canvas.context.shared.parser
    return locals() | {"handle": lambda each: parser.get_object(each.id).handle}


def main(library):
    scope = vars(GL) | {"name": "corner", "location": 0, "barriers": []}
    scope |= globals()[f"with_{library}"]()

    def use(name=None):
        scope["texture"] = scope[name or "texture"]
        GL.glBindTexture(GL.GL_TEXTURE_2D, scope["handle"](scope["texture"]))

    def parameter(name, level=None):
        use()
        if level:
            return GL.glGetTexLevelParameteriv(GL.GL_TEXTURE_2D, level, name)
        return GL.glGetTexParameteriv(GL.GL_TEXTURE_2D, name)

    def paint():
        if not GL.glGetInteger(GL.GL_FRAMEBUFFER_BINDING):  # a window need not own its pixels
            GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
            points = {GL.GL_COLOR_ATTACHMENT0: GL.GL_RGBA8, GL.GL_DEPTH_ATTACHMENT: GL.GL_DEPTH_COMPONENT24}
            for point, form in points.items():
                GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, name := GL.glGenRenderbuffers(1))
                GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, form, 8, 8)
                GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, point, GL.GL_RENDERBUFFER, name)
        GL.glClearBufferfv(GL.GL_COLOR, 0, [1, 1, 1, 1])
        GL.glClearBufferfv(GL.GL_DEPTH, 0, [0.5])

    def attach():
        GL.glTexImage2D(
            GL.GL_TEXTURE_2D, 0, GL.GL_R32UI, 4, 4, 0, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, COUNTS
        )
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glFramebufferTexture(
            GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, scope["handle"](scope["texture"]), 0
        )

    def texels():
        use()
        GL.glGetTexImage(GL.GL_TEXTURE_2D, 0, GL.GL_RED_INTEGER, GL.GL_UNSIGNED_INT, found := COUNTS.copy())
        return found

    def has_divisor():
        if library is Library.VISPY:  # it sets up its attributes when it draws
            return scope["program"]["corner"].divisor == 1
        GL.glBindVertexArray(scope["handle"](scope["vao"]))
        return GL.glGetVertexAttribiv(0, GL.GL_VERTEX_ATTRIB_ARRAY_DIVISOR)[0] == 1

    def note_barrier(call: hooks.Call):
        scope["barriers"].append(call.arguments[0])

    scope |= {each.__name__: each for each in (use, parameter, paint, attach, texels, has_divisor)}
    has_barriers = (GL.glGetInteger(GL.GL_MAJOR_VERSION), GL.glGetInteger(GL.GL_MINOR_VERSION)) >= (4, 4)
    with intercepted(note_barrier, {Family.MEMORY_BARRIER}):
        for words, before, check in STATES + (BARRIERS if has_barriers else []) + DELETIONS:
            if "vao" in before and library is Library.VISPY:  # it has none
                continue
            if "GL_DEPTH_ATTACHMENT" in words and library is not Library.MODERNGL:  # only it has a spelling
                continue
            [(_, code)] = spellings_in(words, library)
            if "glDelete" not in words:
                use()
            exec(before, scope)
            exec(code, scope)
            scope["flush"]()
            assert eval(check, scope), f"{words}: {code}"
    print("all had their effect")


if __name__ == "__main__":
    main(Library(sys.argv[1]))
