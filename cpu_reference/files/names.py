"""Names come from other people's files. Shown or used, they must stay mere text."""

import re

# Control codes, line separators, the marks that reverse text, and what stands for bytes that are not UTF-8.
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    """With each control character spelt out as Python would, apart from those in `keep`."""
    return CONTROLS.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def as_file_name(text: str) -> str:
    """A part of a file's name that every system takes, and that no shell needs quoted."""
    return re.sub(r"[^\w.-]", "_", text)[:48]
