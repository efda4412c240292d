"""What the keys do, alike in every port. A port adds its own through its PORT and on_key()."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Protocol

from glports.cpu_reference.camera import Camera
from glports.ports.support.protocol import TakesKeys, controls_of
from glports.tools.run.matte import picture_of
from glports.tools.run.pictures import save_picture
from glports.tools.run.window.rows import rows_of
from glports.tools.run.window.session import Session, after

KEYS = {
    "drag": "orbit",
    "right drag": "pan (also middle drag)",
    "wheel; up, down": "zoom; zoom in, zoom out",
    "home, a": "reset the view",
    "space; n": "pause; take one step",
    "r": "start again",
    "v; e": "next variant; next scene",
    "u, i; z, x": "choose a parameter; lower or raise it",
    "c": "check this step against the twin",
    "s": "save a screenshot",
    "tab; h": "show or hide the panel; these keys",
    "esc": "quit",
}
SCRUB = 0.05  # seconds


class Keyed(Protocol):
    """What the keys act on: the player."""

    is_transparent: bool
    session: Session
    paused: bool
    done: bool
    parameter: str  # the one that is chosen

    @property
    def whole_camera(self) -> Camera: ...
    def tell(self, notice: str) -> None: ...
    def reset_view(self) -> None: ...
    def zoom(self, notches: float) -> None: ...
    def toggle_panel(self) -> None: ...
    def check(self) -> None: ...
    def toggle_keys(self) -> None: ...


def key_list(session: Session) -> dict[str, str]:
    spec = session.entry.spec
    scrubbing = {"left, right": "scrub"} if spec.scrubs else {}
    clips = {"k": "next clip"} if session.clips else {}
    labels = {row.name: row.label.lower() for row in rows_of(session.port.params)}
    toggles = {key: labels.get(name, name) for key, name in spec.toggles.items()}
    return KEYS | scrubbing | clips | toggles | dict(spec.keys)


def press(player: Keyed, key: str) -> None:
    session = player.session
    if isinstance(controls := controls_of(session.port), TakesKeys) and session.vetted(
        partial(controls.on_key, key)
    ):
        return
    if name := session.entry.spec.toggles.get(key):
        session.nudge(name, 1, wraps=True)
        return
    match key:
        case "esc":
            player.done = True
        case " ":
            player.paused = not player.paused
        case "n":
            player.paused = True
            session.step()
        case "r":
            session.restart()
        case "v":
            session.use_variant(after(session.variant, session.variants))
        case "e" if len(session.recipes) > 1:
            session.use_scene(after(session.scene.name, session.recipes))
        case "k" if session.clips:
            following = after(session.choice.opened.clip, range(len(session.clips)))
            session.use_clip(following, fades=not player.paused)  # a paused fade would show the old clip
        case "left" | "right" if scrubbed := session.entry.spec.scrubs:
            player.paused = True
            now = session.port.params._asdict()[scrubbed]
            session.set(scrubbed, now + (SCRUB if key == "right" else -SCRUB))
        case "up" | "down":
            player.zoom(1 if key == "up" else -1)
        case "home" | "a":  # many laptops have no home key
            player.reset_view()
        case "u" | "i" | "z" | "x":
            adjust(player, key)
        case "c":
            player.check()
        case "s":
            path = next(
                path for n in count(1) if not (path := Path(f"{session.entry.name}-{n}.png")).exists()
            )
            save_picture(
                path,
                picture_of(session.port, player.whole_camera, session.choice.plain, player.is_transparent),
            )
            player.tell(f"saved {path}")
        case "tab":
            player.toggle_panel()
        case "h":
            player.toggle_keys()


def adjust(player: Keyed, key: str) -> None:
    """One number at a time. The vectors are in the panel, and `--set` takes them too."""
    session = player.session
    rows = {row.name: row for row in rows_of(session.port.params) if not isinstance(row.start, tuple)}
    name = player.parameter = after(player.parameter or next(iter(rows)), rows, {"u": -1, "i": 1}.get(key, 0))
    if key in "zx":
        session.nudge(name, 1 if key == "x" else -1)
    player.tell(f"{rows[name].label}: {rows[name].setting(session.port.params._asdict()[name])}")
