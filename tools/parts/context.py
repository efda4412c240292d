"""The program's context, which a part is made in and must always be used in."""

import re
import secrets
import warnings

from OpenGL import GL, dispatch

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.scene import require
from glports.ports.support.driver import current_driver
from glports.ports.support.libraries import require_opengl

OLDEST = (3, 3)
MOST_ERRORS = 8  # GL has no more kinds, and a lost context reports its error for ever


class Context:
    """The one that is current when this is made."""

    def __init__(self, user: str) -> None:
        """`user` is the part's name, for messages."""
        require_opengl()
        self.user = user
        self.identity = dispatch.context_identity()
        require(self.identity, f"no OpenGL context is current; open your window before you make the {user}")
        if dispatch.error_checking_mode() != dispatch.DEBUG_OUTPUT:
            dispatch.use_debug_output(False)  # or PyOpenGL's first call would install a debug callback
        self.set_errors_aside()
        release = GL.glGetString(GL.GL_VERSION).decode()
        version = re.match(r"(\d+)\.(\d+)", release)  # that of OpenGL ES starts with its name
        require(
            version and (int(version[1]), int(version[2])) >= OLDEST,
            f"a {user} needs OpenGL 3.3, and this context is {release}; ask for a 3.3 core profile, "
            "which on a Mac must also be forward-compatible",
        )
        self.driver = current_driver()

        # A new context may be given the address of a destroyed one. It will not have this shader's text.
        self.text = f"// {secrets.token_hex(8)}".encode()
        self.marker = GL.glCreateShader(GL.GL_VERTEX_SHADER)
        GL.glShaderSource(self.marker, self.text)

    def is_any_current(self) -> bool:
        return dispatch.context_identity() is not None

    def require_current(self) -> None:
        identity = dispatch.context_identity()
        require(identity, f"no OpenGL context is current; make the one of this {self.user} current again")
        if identity is self.identity:
            self.set_errors_aside()
            if GL.glIsShader(self.marker) and GL.glGetShaderSource(self.marker) == self.text:
                return
        raise CannotRun(
            f"this {self.user} was made in another OpenGL context; make that one current, "
            f"or make a new {self.user} in this one"
        )

    def set_errors_aside(self) -> None:
        """PyOpenGL would blame our next call for an error that another binding has left."""
        for _ in range(MOST_ERRORS):
            if not (error := GL.glGetError()):
                break
            message = f"the program left the GL error 0x{error:04X} unread before it used a {self.user}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def close(self) -> None:
        GL.glDeleteShader(self.marker)
