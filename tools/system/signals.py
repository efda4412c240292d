"""Ctrl-C, `kill` and a closed terminal all end a command in one way: it unwinds, and leaves no partial file.

An exception from a signal handler is not enough. Python drops one that is raised in a finaliser or in a
callback from C, and a compiler has many of both. And while a driver hangs, the handler does not run at all.
So a thread learns of the signal too. It repeats it until it takes, and at last ends the process itself.
"""

import _thread
import os
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any

from glports.cpu_reference.files import UNFINISHED
from glports.tools.system.terminal import console

ENDING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
OVER = 0  # no signal's number. It wakes the thread when the command has ended
REPEAT = 0.05  # seconds
GRACE = 5.0  # seconds that a command has to unwind


class Stopped(KeyboardInterrupt):
    """A signal has ended the command."""

    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number  # as a shell reports it


def is_unwinding() -> bool:
    error = sys.exception()
    while error and not isinstance(error, Stopped):
        error = error.__context__
    return error is not None


def is_called_by_llvm(frame: FrameType | None) -> bool:
    """These callbacks hand over machine code. If one is cut short, LLVM goes on without it."""
    return any(each.f_code.co_name.startswith("_raw_object_cache") for each, _ in traceback.walk_stack(frame))


class Stopper:
    """The handler, and the thread that stands behind it."""

    def __init__(self, numbers: list[signal.Signals]) -> None:
        self.numbers = numbers
        self.received: int | None = None
        self.is_over = False

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        self.received = self.received or number
        if not (self.is_over or is_unwinding() or is_called_by_llvm(frame)):
            raise Stopped(self.received)

    def insist(self, wakeups: socket.socket) -> None:
        """Python writes each signal's number to the socket, whatever the main thread is doing."""
        while (number := wakeups.recv(1)[0]) not in (OVER, *self.numbers):
            pass
        deadline = time.monotonic() + GRACE
        while not self.is_over:
            if time.monotonic() > deadline:
                end_at_once(number)
            _thread.interrupt_main(signal.Signals(number))
            time.sleep(REPEAT)


def end_at_once(number: int) -> None:
    try:
        for partial in list(UNFINISHED):
            with suppress(OSError):
                partial.unlink()
        console(stderr=True).show_cursor()  # a progress bar hides it
    finally:
        os._exit(Stopped(number).exit_code)


@contextmanager
def stoppable() -> Iterator[None]:
    """If a signal arrives within the block, the block raises `Stopped`, however it would have ended."""
    if threading.current_thread() is not threading.main_thread():  # signals are not ours to handle
        yield
        return
    # A signal that is ignored stays so: that is how nohup works.
    stopper = Stopper([each for each in ENDING if signal.getsignal(each) not in (signal.SIG_IGN, None)])
    report_dropped = sys.unraisablehook

    def on_dropped(dropped: Any) -> None:
        if not stopper.received:
            report_dropped(dropped)

    reader, writer = socket.socketpair()
    writer.setblocking(False)
    thread = threading.Thread(target=stopper.insist, args=[reader], daemon=True)
    thread.start()
    try:
        with reader, writer, ExitStack() as undo:
            for number in stopper.numbers:
                undo.callback(signal.signal, number, signal.signal(number, stopper.on_signal))
            undo.callback(thread.join)
            undo.callback(writer.send, bytes([OVER]))
            undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(writer.fileno()))
            undo.callback(setattr, sys, "unraisablehook", report_dropped)
            sys.unraisablehook = on_dropped
            try:
                yield
            finally:
                stopper.is_over = True
    finally:
        if stopper.received:
            raise Stopped(stopper.received)
