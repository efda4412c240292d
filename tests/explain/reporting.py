"""Write the report of a program whose file name and shader both hold markup."""

import subprocess
import sys
from html.parser import HTMLParser

from explain.planting import Bug, planted

# If a browser ran one of these, it would give the root element an attribute.
HANDLER = "<img src=x onerror=document.documentElement.dataset.ran=1>"
SCRIPT = "<script>document.documentElement.dataset.ran=2</script>"
NAME = f"{HANDLER}<script>.py"  # A file name cannot hold the slash of an end tag.
LINE = f"if (texel.a > 0.1) discard; // </pre>{SCRIPT}{HANDLER}"
BUG = Bug("if (texel.a < 0.1) discard;", LINE, "shader", words="discarded")
CONTEXT = "from glports.tools.api import headless_context\n(context := headless_context()).__enter__()"


class Page(HTMLParser):
    """A page's elements with their attributes, and the text of its body."""

    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self.text = source, [], ""
        self.feed(source)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag == "body":
            self.text = ""

    def handle_data(self, data):
        self.text += data


def written_report(folder):
    """Return the path of the report. It has a pixel's history too, so that more of the page is filled in."""
    source = planted(folder, "quad.py", BUG).read_text()
    (folder / NAME).write_text(f"{CONTEXT}\n{source}")
    command = [
        sys.executable,
        "-m",
        "glports.tools",
        "explain",
        "--report=report.html",
        "--pixel=32,24",
        NAME,
    ]
    ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert ran.returncode == 1 and (folder / "report.html").exists(), ran.stdout + ran.stderr
    return folder / "report.html"


def assert_markup_is_text(page):
    assert f"shader, at {NAME}:" in page.text and BUG.words in page.text
    assert LINE in page.text
    for tag, attributes in page.elements:
        assert tag != "script" and not any(name.startswith("on") for name in attributes), (tag, attributes)
