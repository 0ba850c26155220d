"""Ending the workbench when it is told to, or when its terminal goes."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack

_CHECK_SECONDS = 0.1


def has_terminal() -> bool:
    """Return True if input and the screen are a terminal that is still open."""
    return os.isatty(0) and os.isatty(2)


class TerminalWatch:
    """Inside its `with` block, cleans up and ends the process once the terminal is closed.

    SIGHUP is not enough, because a parent such as make does not pass it on. Textual cannot be asked to exit either:
    without a terminal, it blocks on writing and spins on reading. So a thread does the work.
    """

    def __init__(self) -> None:
        self.cleanup = ExitStack()
        """What to do if the terminal goes, last added first."""
        self.postponed = threading.Lock()
        """Hold this to put off the cleanup."""
        self.quit: Callable[[int], object] = sys.exit
        """Called with the exit code on SIGTERM or SIGHUP, while there is a terminal to restore."""
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._watching = has_terminal()

    def __enter__(self) -> "TerminalWatch":
        if self._watching:
            self._thread.start()
            for number in (signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        if self._watching:
            self._thread.join()

    def _on_signal(self, number: int, _: object) -> None:
        if has_terminal():
            signal.signal(number, signal.SIG_DFL)  # A second signal kills the process.
            self.quit(128 + number)

    def _watch(self) -> None:
        while has_terminal():
            if self._done.wait(_CHECK_SECONDS) and has_terminal():
                return
        try:
            os.dup2(os.pipe()[0], 0)  # Input that never comes, so that Textual stops spinning meanwhile.
            with self.postponed:
                self.cleanup.close()
        finally:
            os._exit(128 + signal.SIGHUP)
