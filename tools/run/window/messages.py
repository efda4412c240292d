"""What the window has to say, and for how long."""

import time

from glports.tools.check.cases import Checked
from glports.tools.check.results import notes_of, unsanitized
from glports.tools.run.window.overlay import AMBER, GREEN, RED, Banner

LINGER = 4.0  # seconds that a notice shows for


class Messages:
    """A failed check and an error stay until they are mended. A notice goes by itself."""

    def __init__(self) -> None:
        self.failure = ""
        self.success = ""  # an exercise's mark, which stays until the next save
        self.errors: dict[str, str] = {}  # by what they are errors of
        self.notice = ""
        self.noticed_at = 0.0

    def notify(self, notice: str) -> None:
        self.notice = notice
        self.noticed_at = time.monotonic()

    @property
    def banners(self) -> list[Banner]:
        """From the bottom up."""
        banners = [Banner(self.failure, RED)] if self.failure else []
        banners += [Banner(self.success, GREEN)] if self.success else []
        banners += [Banner(error, AMBER) for error in self.errors.values()]
        is_fresh = time.monotonic() - self.noticed_at < LINGER
        if is_fresh and self.notice not in [banner.text for banner in banners]:
            banners.append(Banner(self.notice))
        return banners


def verdict_of(checked: Checked) -> str:
    """Only a check that judged everything is called ok."""
    result = checked.result
    word = "FAIL" if not result.ok else "the picture was NOT judged" if checked.undrawn else "ok"
    notes = [note for note in notes_of(checked) + unsanitized(checked) if note not in repr(result)]
    if not result.ok:
        notes.append(f"in {checked.case}")
    elif checked.untested:
        word += f", but this step does NOT test {', '.join(checked.untested)}"
    return "\n".join([f"check: {word}, {result}", *notes])
