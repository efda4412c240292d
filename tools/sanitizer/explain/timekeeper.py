"""Hold a program to `--timeout`, from within its own process."""

import threading
import time

from glports.tools.sanitizer.explain.explanation import Phase
from glports.tools.sanitizer.explain.recorder import Recorder

POLL_INTERVAL = 0.05  # seconds between two looks at the clock
QUIET = 0.5  # seconds with no call, after which a toolkit's frame is taken to have ended
FREE_FRAMES = 8  # after these, our work on a frame that gives no picture counts as the program's


class Timekeeper:
    """Stops the program when its time is up, and tells the recorder when the program is silent.

    The time that our own work takes does not count, unless it is for a loop that leads to no picture.
    Compiling never counts.
    """

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.is_compiling = False

    def on_compile(self, module: str | None) -> None:
        is_ours = bool(module and module.partition(".")[0] == "glports")
        if is_ours != self.is_compiling and not self.recorder.is_over:
            self.is_compiling = is_ours
            self.recorder.send(Phase.COMPILING if is_ours else Phase.RUNNING)

    def start(self) -> None:
        self.recorder.send(Phase.RUNNING)
        threading.Thread(target=self.run, daemon=True).start()

    def run(self) -> None:
        recorder = self.recorder
        lock, options, capture = recorder.watcher.lock, recorder.options, recorder.capture
        used = quiet = 0.0  # seconds: of the program's allowance, and since its last call
        ours = 0.0  # seconds that our work on the present frame has taken
        calls, frame = 0, 1  # that it had come to at the last tick
        while used < options.timeout:
            if recorder.is_over:
                return
            start = time.monotonic()
            time.sleep(POLL_INTERVAL)
            if is_free := lock.acquire(blocking=False):
                lock.release()
            passed = 0 if self.is_compiling else time.monotonic() - start
            is_nearing_frame = options.frame and capture.frame > 1 and recorder.calls > calls
            if is_nearing_frame:
                used = 0
            elif is_free or recorder.is_looping:
                used += passed
            else:
                ours += passed
            if frame != capture.frame:
                frame = capture.frame
                used, ours = used + ours * (frame > FREE_FRAMES and not is_nearing_frame), 0
            quiet = quiet + passed if is_free and calls == recorder.calls else 0
            calls = recorder.calls
            if quiet > QUIET:
                recorder.on_silence(quiet)
        with lock:
            recorder.finish_and_stop(options.timeout_message)
