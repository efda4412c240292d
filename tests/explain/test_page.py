"""The page that `--report` writes, read without a browser. browser_check.py opens it in one."""

import re
import sys

import pytest

from explain.reporting import HANDLER, SCRIPT, Page, assert_markup_is_text, written_report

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


def test_markup_in_a_file_name_or_a_shader_appears_only_escaped(page):
    assert_markup_is_text(page)
    assert not any(each in page.source for each in (HANDLER, SCRIPT, "<script"))
