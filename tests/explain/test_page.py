"""The page that `--report` writes, read without a browser. browser_check.py opens it in one."""

import re
import sys

import pytest

from explain.planting import Bug, planted
from explain.reporting import HANDLER, SCRIPT, Page, assert_markup_is_text, written_report
from glports.tools.sanitizer.explain.explanation import Cause, CauseKind, Explanation
from glports.tools.sanitizer.explain.page import write_report
from glports.tools.sanitizer.findings import Finding, FindingKind, Report, Severity
from glports.tools.sanitizer.intercept.places import Library, Place

pytestmark = [
    pytest.mark.gl,
    pytest.mark.skipif(sys.platform == "win32", reason="a file name cannot hold markup on Windows"),
]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return Page(written_report(tmp_path_factory.mktemp("report")).read_text("utf-8"))


def test_the_page_refers_to_nothing_outside_itself(page):
    assert not {tag for tag, _ in page.elements} & {"script", "link", "iframe", "object", "embed", "base"}
    attributes = [each for _, own in page.elements for each in own.items()]
    addresses = [value for name, value in attributes if name in ("src", "srcset", "href", "action")]
    assert addresses and all(each.startswith("data:image/png;base64,") for each in addresses)
    assert not re.search(r"://|url\(|@import|http-equiv", page.source)


def test_the_picture_with_the_cure_stands_beside_the_picture(explanation, tmp_path):
    path = planted(tmp_path, "quad.py", Bug("[0, 1, 2, 0, 2, 3]", "[0, 2, 1, 0, 3, 2]", ""))
    write_report(tmp_path / "report.html", "quad.py", *explanation(path, wants_images=True))
    page = Page((tmp_path / "report.html").read_text("utf-8"))
    as_it_is, cured, *_ = (attributes for tag, attributes in page.elements if tag == "img")
    assert cured["alt"].startswith("With the cure for culled") and cured["src"] != as_it_is["src"]


def test_a_cure_is_spelt_for_the_programs_library(tmp_path):
    place, report = Place(__file__, 1, library=Library.MODERNGL), Report()
    report.add(Finding(FindingKind.HOST, Severity.ERROR, "it is stale", place, cure="call glGenerateMipmap"))
    explanation = Explanation(
        causes=[Cause(CauseKind.CULLED, place, "", "With glFrontFace(GL_CW), it draws.")]
    )
    write_report(path := tmp_path / "report.html", "mine.py", explanation, report)
    assert all(each in path.read_text("utf-8") for each in ("ctx.front_face = ", "texture.build_mipmaps()"))


def test_markup_in_a_file_name_or_a_shader_appears_only_escaped(page):
    assert_markup_is_text(page)
    assert not any(each in page.source for each in (HANDLER, SCRIPT, "<script"))
