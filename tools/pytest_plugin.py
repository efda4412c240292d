"""Installed with glports, so that any project's tests can ask for `gl_context`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Only for glports' own tests. In `pytest --models DIR`, pytest takes DIR for the tests to run, and
    so never reads the conftest.py that would tell it of the option."""
    if Path("cpu_reference/contract.py").is_file():
        early_config.known_args_namespace.file_or_dir.append("tests")


@pytest.fixture
def gl_context() -> Iterator[Any]:
    """A new headless OpenGL context, current for one test. With no driver, the test fails with the remedy."""
    # Imported only now: pytest loads this file in every run, whatever is being tested.
    from glports.ports.support.libraries import require_opengl

    require_opengl()
    from glports.tools.api import headless_context

    with headless_context() as driver:
        yield driver
