"""Tracking and killing a process's descendants. Linux only: elsewhere, only a worker's process group is killed."""

import contextlib
import os
import signal
import sys
from collections.abc import Container
from functools import cache
from typing import Any

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            _libc().prctl(option, value, 0, 0, 0)


def adopt_orphans() -> None:
    """Become the parent of any descendant that loses its own, even one in another session."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent() -> None:
    parent = os.getppid()
    _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)


def end_children(spared: Container[int] = ()) -> None:
    """Kill this process's children, and then theirs as it adopts them."""
    unkillable: set[int] = set()
    while strays := [pid for pid in _children() if pid not in spared and pid not in unkillable]:
        for pid in strays:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except OSError:  # It has become another user's, as under sudo.
                unkillable.add(pid)


def _children() -> list[int]:
    own = os.getpid()
    try:
        with open(f"/proc/{own}/task/{own}/children", "rb") as listing:
            return [int(pid) for pid in listing.read().split()]
    except OSError:  # Not every kernel keeps that list.
        names = os.listdir("/proc") if sys.platform == "linux" and os.path.isdir("/proc") else []
        return [int(name) for name in names if name.isdecimal() and _parent_of(name) == own]


def _parent_of(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None
