"""Open a report in Chromium. It is not collected by default: run `pytest tests/explain/browser_check.py`."""

import html
import shutil
import subprocess

import pytest

from explain.reporting import HANDLER, SCRIPT, Page, assert_markup_is_text, written_report

pytestmark = pytest.mark.gl


def opened(path, profile):
    """Return the page as Chromium holds it once it has loaded."""
    assert shutil.which("chromium"), "this needs Chromium: sudo apt-get install chromium"
    flags = "--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={profile}"
    command = ["chromium", *flags, "--dump-dom", path.as_uri()]
    ran = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert ran.returncode == 0, ran.stderr
    return Page(ran.stdout)


def has_run_a_script(page):
    return "data-ran" in dict(page.elements)["html"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return written_report(tmp_path_factory.mktemp("report"))


def test_the_cause_and_the_markup_are_shown_as_text_and_no_script_runs(report, tmp_path):
    page = opened(report, tmp_path / "profile")
    assert_markup_is_text(page)
    assert not has_run_a_script(page)


@pytest.mark.parametrize("markup", [SCRIPT, HANDLER], ids=["script", "handler"])
def test_the_planted_markup_would_run_if_it_were_not_escaped(markup, report, tmp_path):
    unescaped = report.read_text("utf-8").replace(html.escape(markup), markup)
    (path := tmp_path / "unescaped.html").write_text(unescaped, "utf-8")
    assert has_run_a_script(opened(path, tmp_path / "profile"))
