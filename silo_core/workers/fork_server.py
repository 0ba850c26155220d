"""The host's end of the fork server."""

import atexit
import contextlib
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from typing import BinaryIO

NUMBER = struct.Struct("q")
SPAWN = 0  # Any other number is the id of a worker to end.

# Each seed keeps a fork server alive, so there are few.
# These were picked for ordering sets of common words differently.
HASH_SEEDS = (55, 77, 105)
SPARE_SECONDS = 20.0
"""How long a fork server with a fixed seed is kept unused. Each holds 27 MB, and takes a third of a second to start."""


class ForkServer:
    def __init__(self, hash_seed: int | None, preload: tuple[str, ...]) -> None:
        self._control, theirs = socket.socketpair()
        self._asking = threading.Lock()
        self._unread = 0
        self._workers: set[int] = set()
        self.used_at = time.monotonic()
        variables = worker_variables() | {"PYTHONPATH": os.pathsep.join(import_path())}
        if hash_seed is not None:
            variables["PYTHONHASHSEED"] = str(hash_seed)
        with theirs, _open_log(variables.get("SILO_LOG")) as log:
            # In a session of its own: Ctrl+C is for the host to act on, and no worker may touch the terminal.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "silo_core.in_worker.fork_server", str(theirs.fileno()), *preload],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                cwd="/",
                env=variables,
            )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def spawn(self, fds: list[int]) -> int:
        try:
            self._workers.add(pid := self._ask(SPAWN, fds))
            return pid
        except ConnectionError:
            from silo_core.errors import SiloError  # Not at the top, where it would hold up the fork server's start.

            message = "No worker could be started. To see why, try again with SILO_LOG=silo.log and read that file."
            raise SiloError("worker_failed", message) from None

    def end(self, pid: int) -> int:
        """Kill a worker with its children, and return its exit code."""
        try:
            return self._ask(pid, [])
        except OSError:
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            return -signal.SIGKILL
        finally:
            self._workers.discard(pid)

    @property
    def unused_seconds(self) -> float:
        return 0.0 if self._workers or self._asking.locked() else time.monotonic() - self.used_at

    def close(self) -> None:
        self._control.close()
        self._process.terminate()
        self._process.wait()

    def _ask(self, number: int, fds: list[int]) -> int:
        with self._asking:
            socket.send_fds(self._control, [NUMBER.pack(number)], fds)
            self._unread += 1  # More than one if Ctrl+C cut an earlier question short.
            while self._unread:
                if len(answer := self._control.recv(NUMBER.size, socket.MSG_WAITALL)) < NUMBER.size:
                    raise ConnectionError
                self._unread -= 1
            self.used_at = time.monotonic()
            return int(NUMBER.unpack(answer)[0])


def worker_variables() -> dict[str, str]:
    """Return this process's environment variables, with SILO_LOG made absolute, since workers run in another folder."""
    log = os.environ.get("SILO_LOG")
    return dict(os.environ) | ({"SILO_LOG": os.path.abspath(log)} if log else {})


def _open_log(file: str | None) -> BinaryIO:
    try:
        return open(file or os.devnull, "ab")
    except OSError as error:
        from silo_core.errors import SiloError

        message = f"SILO_LOG names {file}, which cannot be written: {error.strerror}. Name another file."
        raise SiloError("invalid_setting", message) from None


def import_path() -> list[str]:
    """Return PYTHONPATH and Silo's own folder, made absolute because the fork server starts in another folder."""
    named = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    return named if home.endswith("-packages") else [*named, home]


_servers: dict[tuple[int, int | None, tuple[str, ...]], ForkServer] = {}
_starting = threading.Lock()


def shared_fork_server(hash_seed: int | None = None, preload: tuple[str, ...] = ()) -> ForkServer:
    """Return this process's fork server, starting it if needed. It warms up in the background, so call this early."""
    key = (os.getpid(), hash_seed, preload)
    with _starting:
        if key not in _servers or not _servers[key].alive:
            _servers[key] = ForkServer(hash_seed, preload)
            if hash_seed is not None:
                threading.Thread(target=_close_when_unused, args=(_servers[key],), daemon=True).start()
        _servers[key].used_at = time.monotonic()
        return _servers[key]


def _close_when_unused(server: ForkServer) -> None:
    while server.alive:
        time.sleep(max(0.0, SPARE_SECONDS - server.unused_seconds))
        with _starting:
            if server.unused_seconds >= SPARE_SECONDS:
                server.close()


@atexit.register
def _close_servers() -> None:
    for (owner, *_), server in _servers.items():
        if owner == os.getpid():
            server.close()
