"""`--record`: frames to a GIF, a WebP or an MP4."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from glports.cpu_reference.camera import Size
from glports.cpu_reference.files import whole_file
from glports.cpu_reference.scene import require
from glports.tools.system.terminal import progress

RATE = 50  # frames a second: the fastest that a GIF can be played at
MOST_PIXELS = 1 << 29  # in all the frames of a GIF or a WebP, which Pillow holds in memory


class Animation:
    def __init__(self, stream: BinaryIO, size: Size, kind: str, rate: int, quality: int) -> None:
        self.stream = stream
        self.kind = kind
        self.rate = rate
        self.quality = quality
        self.most = max(MOST_PIXELS // (size[0] * size[1]), 1)
        self.frames: list[Image.Image] = []

    @property
    def full(self) -> bool:
        return len(self.frames) >= self.most

    def add(self, pixels: np.ndarray) -> None:
        frame = Image.fromarray(pixels)
        self.frames.append(frame.quantize(method=Image.Quantize.FASTOCTREE) if self.kind == "GIF" else frame)

    def finish(self) -> None:
        require(self.frames, "there is no frame to record; --steps must be 1 or more")
        first, *rest = self.frames
        with progress() as bar:
            bar.add_task(f"encoding {len(self.frames):,} frames", total=None)
            timing = {"duration": 1000 // self.rate, "loop": 0, "quality": self.quality}
            first.save(self.stream, self.kind, save_all=True, append_images=rest, **timing)


class Video:
    full = False
    most = 2**62

    def __init__(self, stream: BinaryIO, size: Size, rate: int) -> None:
        import av

        self.file = av.open(stream, "w", "mp4")
        self.track = self.file.add_stream("libx264", rate, options={"crf": "19"})
        # H.264 keeps colour at half the size, so both sides must be even.
        self.track.width, self.track.height = (side + side % 2 for side in size)
        self.frame_of = av.VideoFrame.from_ndarray

    def add(self, pixels: np.ndarray) -> None:
        even = np.pad(pixels, ((0, len(pixels) % 2), (0, pixels.shape[1] % 2), (0, 0)), "edge")
        self.file.mux(self.track.encode(self.frame_of(even, "rgb24")))

    def finish(self) -> None:
        self.file.mux(self.track.encode())
        self.file.close()


@contextmanager
def recording(
    path: Path | None, size: Size, rate: int = RATE, quality: int = 80
) -> Iterator[Animation | Video | None]:
    """The file appears only if the block ends well."""
    if path is None:
        yield None
        return
    kind = path.suffix[1:].upper()
    require(
        kind != "MP4" or find_spec("av"),
        "an MP4 needs PyAV: pip install 'glports[video]'. GIF and WebP need nothing",
    )
    with whole_file(path) as stream:
        film = Video(stream, size, rate) if kind == "MP4" else Animation(stream, size, kind, rate, quality)
        yield film
        film.finish()
