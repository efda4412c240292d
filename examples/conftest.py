"""Every example has a compute shader. None needs this file where the driver has those."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "gl: needs OpenGL")


def pytest_itemcollected(item):
    item.add_marker("gl")


@pytest.fixture(autouse=True)
def compute_shaders(gl_context):
    if gl_context.version < (4, 3):
        pytest.skip("not run: it needs OpenGL 4.3")
