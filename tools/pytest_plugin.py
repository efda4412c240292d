"""Installed with glports, so that any project's tests can ask for `gl_context`."""

from collections.abc import Iterator
from typing import Any

import pytest


@pytest.fixture
def gl_context() -> Iterator[Any]:
    """A new headless OpenGL context, current for one test. With no driver, the test fails with the remedy."""
    # Imported only now: pytest loads this file in every run, whatever is being tested.
    from glports.ports.support.libraries import require_opengl

    require_opengl()
    from glports.tools.api import headless_context

    with headless_context() as driver:
        yield driver
