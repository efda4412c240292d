"""Remakes the README's pictures, with the ports themselves: `python -m glports.tools.gallery docs/gallery`

Names of ports may follow the folder. Then only theirs are remade.
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from glports.cpu_reference.camera import Camera, Size
from glports.cpu_reference.parameters import Parameters
from glports.cpu_reference.scene import whole_step
from glports.ports.support.protocol import Port
from glports.ports.support.target import screenshot
from glports.tools.catalog import entries
from glports.tools.run.headless import shown, started
from glports.tools.run.recording import recording
from glports.tools.system.contexts import offscreen
from glports.tools.system.terminal import say

SIZE, DRAWN_AT = (384, 216), (960, 540)  # point sprites have a size in pixels, so draw large and then shrink
FRAMES, STEPS_EACH = 36, 3
ZOOMS = {"skinning_compute": 0.82, "skinning_deferred": 0.88}  # their own views leave room for any window


def shrunk(port: Port[Parameters], camera: Camera, size: Size) -> Image.Image:
    """The port's picture, drawn at the camera's size and then brought down to this one."""
    return Image.fromarray(screenshot(port, camera)).resize(size, Image.Resampling.LANCZOS)


def main(folder: Path, *ports: str) -> None:
    with offscreen() as driver:
        for name, entry in entries().items():
            if not entry.is_stock or name not in (ports or [name]):
                continue
            scene, steps = shown(entry, driver)
            each = STEPS_EACH * entry.spec.steps_per_frame
            path = folder / f"{name}.webp"
            camera = Camera(scene.view, DRAWN_AT).moved(zoom=ZOOMS.get(name, 1.0))
            with (
                closing(started(entry, entry.default_variant_on(driver), scene, {})) as port,
                recording(path, SIZE, 20, 55) as film,
            ):
                assert film
                for frame in range(FRAMES):
                    for _ in range(each if frame else max(steps - each * FRAMES // 2, 1)):
                        whole_step(port)
                    film.add(np.array(shrunk(port, camera, SIZE)))
            say(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
