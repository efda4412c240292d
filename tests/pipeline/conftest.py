import pytest


@pytest.fixture(autouse=True)
def context(gl_context):
    return gl_context
