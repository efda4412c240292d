"""Lockstep on the GPU, where more can go wrong than the values."""

from collections.abc import Callable
from contextlib import closing

from OpenGL import GL
from OpenGL.error import GLError

from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.expectation import Expectation
from glports.cpu_reference.scene import State
from glports.ports.support.driver import debug_errors, describe_error
from glports.ports.support.protocol import Port
from glports.tools.lockstep import Result, lockstep


def judge(
    build: Callable[[], Port],
    start: State,
    expect: Callable[[State], Expectation],
    steps: int,
    look: Callable[[Port, State], object],
) -> Result:
    result = Result(start)
    with debug_errors() as errors:
        try:
            with closing(build()) as port:
                lockstep(
                    port,
                    result,
                    expect,
                    steps,
                    1.0,
                    lambda state: look(port, state) or (errors and errors[0]),
                )
        except GLError as error:
            if error.err == GL.GL_OUT_OF_MEMORY:
                raise CannotRun(describe_error(error)) from error
            result.fail("; ".join([describe_error(error), *errors]))
    return result
