import pytest


@pytest.fixture(autouse=True)
def context(needs, gl_context):
    needs("skinning_compute")  # OpenGL 4.5
    return gl_context
