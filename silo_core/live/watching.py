"""Watching a folder that may not exist yet, or may be replaced."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path

_TICK_MS = 100


def watch_folder(folder: Path, stop: threading.Event, *, recursive: bool) -> Iterator[set[str] | None]:
    """Yield the paths that changed, an empty set on each quiet tick, and None when changes may have been missed.

    The kind of change is left out, because editors save by renaming. The caller must read the files again.
    """
    from watchfiles import watch

    polling: bool | None = None
    while not stop.is_set():
        identity = _identity(folder)
        if identity is None:
            yield None
            while _identity(folder) is None and not stop.wait(_TICK_MS / 1000):
                yield set()
            continue
        try:
            batches = watch(
                folder,
                watch_filter=None,  # The default drops every path under a folder such as .venv.
                debounce=150,
                step=5,
                stop_event=stop,
                rust_timeout=_TICK_MS,
                yield_on_timeout=True,
                raise_interrupt=False,
                recursive=recursive,
                force_polling=polling,
                ignore_permission_denied=True,
            )
            for number, batch in enumerate(batches):
                paths = {path for _, path in batch}
                # A new folder may get the old one's inode, so an event on the folder itself counts as a new folder.
                if _identity(folder) != identity or str(folder) in paths:
                    break
                yield paths if number else None
        except FileNotFoundError:
            pass
        except (OSError, RuntimeError):
            polling = True  # The system's limit on watches has been reached.
            stop.wait(_TICK_MS / 1000)


def _identity(folder: Path) -> int | None:
    try:
        return os.stat(folder).st_ino
    except OSError:
        return None
