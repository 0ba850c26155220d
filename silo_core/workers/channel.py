"""Sending pickled messages over a socket, between two of Silo's own processes."""

import pickle
import select
import socket
import threading
from collections import deque
from typing import Any


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._whole: deque[bytearray] = deque()
        self._partial = bytearray()
        self._sending = threading.Lock()
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)

    def send(self, message: object) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with self._sending:
            self.socket.sendall(len(body).to_bytes(8) + body)

    @property
    def is_drained(self) -> bool:
        """Whether all that has been read from the socket has been received."""
        return not (self._whole or self._partial)

    @property
    def has_message(self) -> bool:
        """Whether a whole message has been read from the socket."""
        return bool(self._whole)

    def wait(self, seconds: float | None) -> bool:
        """Wait for a whole message, and return whether one came. Raises EOFError once the other side is gone."""
        while not self._whole:
            if not self._poll.poll(None if seconds is None else seconds * 1000):
                return False
            try:
                chunk = self.socket.recv(1 << 18)
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise EOFError
            self._take_in(chunk)
        return True

    def receive(self) -> Any:
        if not self._whole:
            self.wait(None)
        return pickle.loads(self._whole.popleft())

    def _take_in(self, chunk: bytes) -> None:
        unsplit, start = self._partial, 0
        unsplit += chunk
        while (end := start + 8 + int.from_bytes(unsplit[start : start + 8])) <= len(unsplit):
            self._whole.append(unsplit[start + 8 : end])
            start = end
        del unsplit[:start]
