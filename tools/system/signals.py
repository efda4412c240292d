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

from glports.cpu_reference.files.output import UNFINISHED
from glports.tools.system.terminal import console

ENDING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
REPEAT = 0.01  # seconds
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


def is_in_llvm(frame: FrameType | None) -> bool:
    """Cut short, llvmlite's bindings can lose machine code or free something twice. Their calls are brief."""
    modules = (each.f_globals.get("__name__") or "" for each, _ in traceback.walk_stack(frame))
    return any(module.startswith("llvmlite.binding") for module in modules)


class Stopper:
    """The handler, and the thread that stands behind it."""

    def __init__(self, numbers: list[signal.Signals]) -> None:
        self.numbers = numbers
        self.received: int | None = None
        self.is_over = False

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        self.received = self.received or number
        if not (self.is_over or is_unwinding() or is_in_llvm(frame)):
            raise Stopped(self.received)

    def insist(self, wakeups: socket.socket) -> None:
        """Python writes each signal's number to the socket, whatever the main thread is doing."""
        while (byte := wakeups.recv(1)) and byte[0] not in self.numbers:
            pass
        deadline = time.monotonic() + GRACE
        while byte and not self.is_over:
            if time.monotonic() > deadline:
                end_at_once(byte[0])
            _thread.interrupt_main(signal.Signals(byte[0]))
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
            undo.callback(writer.shutdown, socket.SHUT_WR)
            woken_before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
            undo.callback(signal.set_wakeup_fd, woken_before)
            undo.callback(setattr, sys, "unraisablehook", report_dropped)
            sys.unraisablehook = on_dropped
            try:
                yield
            finally:
                stopper.is_over = True
    finally:
        if stopper.received:
            raise Stopped(stopper.received)
