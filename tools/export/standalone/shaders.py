"""Load, compile and link the files of shaders/."""

from pathlib import Path

from OpenGL import GL

from glports.cpu_reference.errors import CannotRun
from glports.ports.support.programs import STAGES

ShaderError = CannotRun  # ports/skinning.py raises it too


class ShaderSet:
    """A folder of shaders. A file's suffix gives its stage."""

    def __init__(self, folder: Path = Path(__file__).parents[1] / "shaders") -> None:
        self.folder = folder
        self.generated: dict[str, str] = {}  # text made by the program, by the name that an #include gives

    def path(self, name: str) -> Path:
        return self.folder / name

    def compile(self, *names: str) -> int:
        program = GL.glCreateProgram()
        for path in map(self.path, names):
            source = path.read_text("utf-8-sig")
            for included, text in self.generated.items():
                source = source.replace(f'#include "{included}"', text)
            shader = GL.glCreateShader(STAGES[path.suffix])
            GL.glShaderSource(shader, source.encode("ascii", "replace"))  # some drivers take nothing else
            GL.glCompileShader(shader)
            if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
                raise CannotRun(f"{path} does not compile:\n{GL.glGetShaderInfoLog(shader).decode()}")
            GL.glAttachShader(program, shader)
            GL.glDeleteShader(shader)  # it lives on for as long as the program holds it
        return program

    def link(self, program: int) -> None:
        GL.glLinkProgram(program)
        if not GL.glGetProgramiv(program, GL.GL_LINK_STATUS):
            raise CannotRun(f"the shaders do not link:\n{GL.glGetProgramInfoLog(program).decode()}")

    def program(self, *names: str) -> int:
        program = self.compile(*names)
        self.link(program)
        return program
