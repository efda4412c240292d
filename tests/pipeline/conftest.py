import pytest


@pytest.fixture(autouse=True)
def context(gl_context):
    return gl_context


@pytest.fixture
def opengl(context):
    """`opengl(4, 0)`: a test of a later feature is listed as not run on an older driver."""

    def at_least(*version):
        if context.version < version:
            pytest.skip(f"not run: it needs OpenGL {version[0]}.{version[1]}")

    return at_least
