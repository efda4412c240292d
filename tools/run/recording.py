"""`--record`: frames to numbered PNGs, or to a GIF, a WebP or an MP4 that plays at the window's speed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from glports.cpu_reference.camera import Size
from glports.cpu_reference.errors import CannotRun
from glports.cpu_reference.files.output import whole_file
from glports.cpu_reference.files.sequences import frame_of
from glports.cpu_reference.scene import require
from glports.tools.run.pictures import save_picture
from glports.tools.system.terminal import progress, say

RATE = 60  # frames a second, in the window and in a recording
GIF_RATE = 50  # the fastest that a GIF can be played at: players slow down one that asks for more
MOST_PIXELS = 1 << 29  # in all the frames of a GIF or a WebP, which Pillow holds in memory
MOST_SIDE = {"GIF": 65_535, "WEBP": 16_383, "MP4": 16_384, "PNG": 2**31 - 1}  # each format's own limit


class Animation:
    """A GIF or a WebP. It is encoded at the end."""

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
        frames, rate = self.frames, self.rate
        if self.kind == "GIF" and rate > GIF_RATE:  # it keeps time by leaving frames out, but never the last
            kept = max(round(len(frames) * GIF_RATE / rate), 1)
            frames = [frames[(n + 1) * len(frames) // kept - 1] for n in range(kept)]
            rate = GIF_RATE
        # Each frame's start is rounded to the format's unit. Rounding its length would add up to a drift.
        unit = 10 if self.kind == "GIF" else 1  # milliseconds
        starts = [unit * round(1000 * n / rate / unit) for n in range(len(frames) + 1)]
        timing = {"duration": np.diff(starts).tolist(), "loop": 0, "quality": self.quality}
        with progress() as bar:
            bar.add_task(f"encoding {len(frames):,} frames", total=None)
            frames[0].save(self.stream, self.kind, save_all=True, append_images=frames[1:], **timing)


class Video:
    """An MP4. It is written as it goes, and if that fails the run goes on without it."""

    full = False
    most = 2**62

    def __init__(self, stream: BinaryIO, size: Size, rate: int) -> None:
        import av

        self.file = av.open(stream, "w", "mp4")
        self.track = self.file.add_stream("libx264", rate, options={"crf": "19"})
        # H.264 keeps colour at half the size, so both sides must be even.
        self.track.width, self.track.height = (side + side % 2 for side in size)
        self.frame_of = av.VideoFrame.from_ndarray
        self.errors = OSError, av.FFmpegError
        self.failure: Exception | None = None

    def add(self, pixels: np.ndarray) -> None:
        if self.failure:
            return
        even = np.pad(pixels, ((0, len(pixels) % 2), (0, pixels.shape[1] % 2), (0, 0)), "edge")
        with self.failure_kept():
            self.file.mux(self.track.encode(self.frame_of(even, "rgb24")))

    def finish(self) -> None:
        if not self.failure:
            with self.failure_kept():
                self.file.mux(self.track.encode())
        self.close()
        if self.failure:
            raise OSError(*self.failure.args[:2]) from self.failure

    def close(self) -> None:
        with self.failure_kept():
            self.file.close()

    @contextmanager
    def failure_kept(self) -> Iterator[None]:
        try:
            yield
        except self.errors as error:
            self.failure = self.failure or error


class Frames:
    """A PNG for each frame, numbered from 1. If one cannot be written, the run goes on without the rest."""

    full = False
    most = 2**62

    def __init__(self, pattern: Path) -> None:
        self.pattern = pattern
        self.written = 0
        self.failure: CannotRun | None = None

    def add(self, pixels: np.ndarray) -> None:
        if self.failure:
            return
        try:
            save_picture(frame_of(self.pattern, self.written + 1), pixels)
            self.written += 1
        except CannotRun as error:
            self.failure = error

    def finish(self) -> None:
        if self.failure:
            raise CannotRun(f"{self.failure}; the {self.written:,} frames before it are whole")
        require(self.written, "there is no frame to record; --steps must be 1 or more")
        if (following := frame_of(self.pattern, self.written + 1)).exists():
            say(f"{following} and any after it are left from before, and are no part of this run")


def require_recordable(path: Path, size: Size) -> None:
    kind = path.suffix[1:].upper()
    require(
        kind != "MP4" or find_spec("av"),
        "an MP4 needs PyAV: pip install 'glports[video]'. GIF and WebP need nothing",
    )
    require(
        max(size) <= MOST_SIDE[kind],
        f"the limit for a {path.suffix} is {MOST_SIDE[kind]:,} pixels a side; try a smaller --size",
    )


@contextmanager
def recording(
    path: Path | None, size: Size, rate: int = RATE, quality: int = 80
) -> Iterator[Animation | Video | Frames | None]:
    """A film appears only if the block ends well. Each file of a sequence appears as it is made."""
    if path is None:
        yield None
        return
    require_recordable(path, size)
    kind = path.suffix[1:].upper()
    if kind == "PNG":
        yield (frames := Frames(path))
        frames.finish()
        return
    with whole_file(path) as stream:
        if kind == "MP4":
            with closing(Video(stream, size, rate)) as video:
                yield video
                video.finish()
        else:
            animation = Animation(stream, size, kind, rate, quality)
            yield animation
            animation.finish()
