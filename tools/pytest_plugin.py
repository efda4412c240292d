"""Installed with glports, so that any project's tests can use `gl_context` and --sanitize."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from glports.cpu_reference.errors import CannotRun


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


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--sanitize", action="store_true", help="fail a test whose shaders are only right by luck"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "unsanitized: leave this test out of --sanitize")
    if config.getoption("sanitize"):
        try:
            config.pluginmanager.register(Sanitizing())
        except CannotRun as error:
            raise pytest.UsageError(f"--sanitize: {error}") from error


class Sanitizing:
    """Watches each test, with its fixtures. Totals go through the reports, and so survive xdist."""

    def __init__(self) -> None:
        from glports.ports.support.libraries import require_opengl
        from glports.tools.system import glslang

        require_opengl()
        glslang.require()
        from glports.tools.sanitizer import keep_sources

        keep_sources()
        self.watcher: Any = None  # of the test under way
        self.told: set[str] = set()  # of its errors, and of what was not run
        self.commands = 0
        self.remarks: dict[str, None] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        from glports.tools.sanitizer import Watcher

        self.watcher, self.told = None, set()
        if item.get_closest_marker("unsanitized"):
            return (yield)
        with Watcher().watching(all_threads=True) as self.watcher:
            return (yield)

    def judged(self, item: pytest.Item, phase: str) -> Generator[None, object, object]:
        """Fail a phase on what was found since the last phase.

        What a fixture's set-up did counts against the test.
        """
        try:
            result = yield
        finally:
            faults = []
            if self.watcher:
                self.watcher.catch_up()
                report = self.watcher.report
                faults = [*map(repr, report.errors), *(f"not run: {what}" for what in report.not_run)]
                faults = [each for each in faults if each.partition("\n")[0] not in self.told]
                self.told |= {each.partition("\n")[0] for each in faults}
                item.add_report_section(phase, "sanitizer", "\n\n".join(faults))
                if phase == "teardown":
                    remarks = [
                        *map(repr, report.warnings),
                        *(f"not judged: {what}" for what in report.not_judged),
                    ]
                    item.user_properties.append(("sanitized", (report.commands, remarks)))
        if faults:
            pytest.fail("\n\n".join(faults), pytrace=False)
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, object, object]:
        return (yield from self.judged(item, "call"))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, object, object]:
        return (yield from self.judged(item, "teardown"))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            commands, remarks = dict[str, Any](report.user_properties).get("sanitized", (0, []))
            self.commands += commands
            self.remarks |= dict.fromkeys(remarks)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not (self.commands or session.exitstatus or session.config.getoption("collectonly")):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("sanitizer")
        for remark in self.remarks:
            terminalreporter.line(remark)
        nothing = "" if self.commands else ". Nothing was judged"
        terminalreporter.line(f"commands run on the CPU: {self.commands:,}{nothing}")
