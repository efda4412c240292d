import pytest


@pytest.fixture(autouse=True)
def context(opengl, gl_context):
    opengl(4, 5)
    return gl_context
