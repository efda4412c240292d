"""The one table that classifies OpenGL's functions. All other code decides by a call's family.

The functions of one family differ only in their arguments, so `call.has("indirect")` tells them apart.
"""

import re
from enum import Enum
from functools import cache

VENDOR_SUFFIX = re.compile(r"(ARB|EXT|OES|KHR|APPLE|NV|AMD|ANGLE)$")
# PyOpenGL's tables lack the window systems' functions, so here each has its number of arguments.
SWAPS = {
    "glutSwapBuffers": 0,
    "glfwSwapBuffers": 1,
    "SDL_GL_SwapWindow": 1,
    "SwapBuffers": 1,
    "eglSwapBuffers": 2,
    "glXSwapBuffers": 2,
}
CONTEXT_RELEASES = {
    "glfwTerminate": 0,
    "glfwDestroyWindow": 1,
    "glfwMakeContextCurrent": 1,
    "wglMakeCurrent": 2,
    "eglMakeCurrent": 4,
    "eglDestroyContext": 2,
    "eglTerminate": 1,
    "glXMakeCurrent": 3,
    "glXMakeContextCurrent": 4,
    "glXDestroyContext": 2,
}
STORAGE_OBJECTS = "Buffers|Textures|Renderbuffers"
OTHER_OBJECTS = "VertexArrays|Framebuffers|Queries|Samplers|TransformFeedbacks|Shader"


class Family(Enum):
    """Each value matches names without their vendor's suffix. Its groups become `call.name_parts`."""

    # Commands, which run shaders
    DRAW = r"gl(?:Multi)?Draw(?:Arrays|(?:Range)?Elements|TransformFeedback)\w*"
    DISPATCH = r"glDispatchCompute\w*"
    UNSUPPORTED_DRAW = (
        r"gl(?:CallLists?|Rect[sifdx]v?|ArrayElement|EvalMesh\d|Bitmap|CopyPixels|Draw(?:Mesh)?Tasks\w*)"
    )
    # Immediate mode and display lists
    BEGIN = "glBegin"
    END = "glEnd"
    VERTEX_ATTRIBUTE = (
        r"gl(Vertex|Color|SecondaryColor|Normal|FogCoord|TexCoord|MultiTexCoord|VertexAttrib)"
        r"I?(\d?)(N?)(u?[bsi]|f|d)(v?)"
    )
    NEW_LIST = "glNewList"
    END_LIST = "glEndList"
    # Transform feedback and queries
    BEGIN_CAPTURE = "glBeginTransformFeedback"
    PAUSE_CAPTURE = "glPauseTransformFeedback"
    RESUME_CAPTURE = "glResumeTransformFeedback"
    END_CAPTURE = "glEndTransformFeedback"
    CONDITIONAL_RENDER = r"gl(?:Begin|End)ConditionalRender"
    BEGIN_OR_END_QUERY = r"gl(?:Begin|End)Query(?:Indexed)?"
    QUERY_RESULT = r"glGetQuery(?:Buffer)?Objectu?i(64)?v"
    # Buffers
    BUFFER_STORAGE = r"gl(?:Named)?Buffer(?:Data|Storage)"
    BUFFER_UPLOAD = r"gl(?:Named)?BufferSubData"
    BUFFER_READ = r"glGet(?:Named)?BufferSubData"
    BUFFER_COPY = r"glCopy(?:Named)?BufferSubData"
    BUFFER_CLEAR = r"glClear(?:Named)?Buffer(?:Sub)?Data"
    BUFFER_INVALIDATE = r"glInvalidateBuffer(?:Sub)?Data"
    MAP = r"glMap(?:Named)?Buffer(?:Range)?"
    UNMAP = r"glUnmap(?:Named)?Buffer"
    # Textures and renderbuffers
    TEXTURE_STORAGE = r"glTex(?:ture)?Storage\dD(?:Multisample)?"
    TEXTURE_UPLOAD = r"gl(?:Compressed)?Tex(?:ture)?(?:Sub)?Image\dD(?:Multisample)?"
    TEXTURE_READ = r"glGetn?Tex(?:ture)?(?:Sub)?Image"
    COMPRESSED_TEXTURE_READ = r"glGetn?CompressedTex(?:ture)?(?:Sub)?Image"
    TEXTURE_FROM_FRAMEBUFFER = r"glCopyTex(?:ture)?(?:Sub)?Image\dD"
    TEXTURE_CLEAR = r"glClearTex(?:Sub)?Image"
    TEXTURE_INVALIDATE = r"glInvalidateTex(?:Sub)?Image"
    TEXTURE_VIEW = "glTextureView"
    GENERATE_MIPMAP = r"glGenerate(?:Texture)?Mipmap"
    IMAGE_COPY = "glCopyImageSubData"
    RENDERBUFFER_STORAGE = r"gl(?:Named)?RenderbufferStorage(?:Multisample)?"
    OTHER_TEXEL_WRITE = (  # of these, it is known only that they may change texels
        r"gl(?:(?:Copy|Compressed)?MultiTex(?:Sub)?Image\dD|GenerateMultiTexMipmap|Accum|EGLImageTarget\w+)"
    )
    # Framebuffers
    BIND_FRAMEBUFFER = "gl(BindFramebuffer)"
    CLEAR = r"glClear(?:(?:Buffer|NamedFramebuffer)(fv|iv|uiv|fi))?"
    BLIT = r"glBlit(?:Named)?Framebuffer"
    READ_PIXELS = r"glReadn?Pixels"
    DRAW_PIXELS = "glDrawPixels"
    FRAMEBUFFER_INVALIDATE = r"glInvalidate(?:Sub|Named)?Framebuffer(?:Data|SubData)?"
    # Synchronisation
    MEMORY_BARRIER = r"glMemoryBarrier(?:ByRegion)?"
    TEXTURE_BARRIER = "glTextureBarrier"
    FENCE = "glFence(Sync)"
    CLIENT_WAIT = "glClientWaitSync"
    FENCE_STATUS = "glGetSynciv"
    FLUSH = "glFlush"
    FINISH = "glFinish"
    # The lives of objects
    CREATE = f"gl(?:Gen|Create)({STORAGE_OBJECTS}|{OTHER_OBJECTS}|Program)"
    DELETE_STORAGE = f"glDelete({STORAGE_OBJECTS})"
    DELETE_FENCE = "glDelete(Sync)"
    DELETE_PROGRAM = "glDelete(Program)"
    DELETE_OTHER = f"glDelete({OTHER_OBJECTS})"
    # Programs
    COMPILE_SHADER = "glCompileShader"
    SPECIALIZE_SHADER = "glSpecializeShader"
    CREATE_SHADER_PROGRAM = "glCreateShaderProgramv"
    LINK_PROGRAM = "glLinkProgram"
    PROGRAM_BINARY = "glProgramBinary"
    # State that some drivers misreport
    BIND_BUFFER = "glBindBuffer"
    TEXTURE_BUFFER = r"glTex(?:ture)?Buffer(?:Range)?"
    POLYGON_MODE = "glPolygonMode"
    # State that `glports explain` traces to the line that set it
    FIXED_STATE = (
        r"gl(CullFace|FrontFace|Viewport|Scissor|DepthFunc|DepthMask|DepthRange|ClearDepth|StencilFunc"
        r"|ColorMask|BlendFunc|BlendEquation|AlphaFunc|DrawBuffer|PointSize)\w*"
    )
    ENABLE_OR_DISABLE = r"gl(?:Enable|Disable)i?"
    MATRIX = r"gl(?:(?:Load|Mult)(?:Transpose)?Matrix|Translate|Rotate|Scale|Frustum|Ortho|LoadIdentity)[fd]?"
    UNIFORM = r"gl(?:Program)?Uniform(?:Matrix(\d)(?:x(\d))?|(\d))(f|i|ui|d)(v?)"
    UNIFORM_LOCATION = "glGetUniformLocation"
    ATTRIBUTE_POINTER = r"glVertexAttribI?Pointer"
    DISABLE_ATTRIBUTE = "glDisableVertexAttribArray"
    TEXTURE_PARAMETER = r"glTex(?:ture)?Parameter[if]"
    # The context and its window
    GET_ERROR = "glGetError"
    GET_PROC_ADDRESS = r"(?:glX|egl|wgl|glfw|glut|OSMesa|SDL_GL_)GetProcAddress"
    SWAP = "|".join(SWAPS)
    RELEASE_CONTEXT = "|".join(CONTEXT_RELEASES)
    # Any function of OpenGL's that none of the families above takes
    OTHER = r"gl(?!X)[A-Z]\w*"

    __hash__ = object.__hash__  # Enum's own is written in Python, and each call is looked up in several sets


COMMANDS = frozenset({Family.DRAW, Family.DISPATCH})
DELETIONS = frozenset(
    {Family.DELETE_STORAGE, Family.DELETE_FENCE, Family.DELETE_PROGRAM, Family.DELETE_OTHER}
)
# Each of these stands for many calls, so it may have done something though it raises an error.
COMPOUND = frozenset({Family.UNSUPPORTED_DRAW, Family.END, Family.END_LIST})
TEXTURE_READS = frozenset({Family.TEXTURE_READ, Family.COMPRESSED_TEXTURE_READ})
ALL_NAMES = re.compile("|".join(f"(?P<{each.name}>{each.value})" for each in Family))
# These are checked for errors when the sanitizer itself calls them. The callers of those that read a buffer
# or a texture back have more to say of a failure.
STATE_QUERY = re.compile(r"gl(IsEnabledi?|Get(?!Error|BufferSubData|TexImage|TextureSubImage)\w+)")


@cache
def family_of(name: str) -> Family | None:
    """Return a function's family. Only a function that is not OpenGL's own can have none."""
    found = ALL_NAMES.fullmatch(VENDOR_SUFFIX.sub("", name))
    return Family[found.lastgroup] if found and found.lastgroup else None


@cache
def parts_of(name: str, family: Family) -> tuple[str, ...]:
    found = re.fullmatch(family.value, name)
    return found.groups("") if found else ()
