"""The byte stream between the host and a supervisor."""

import socket
import threading

_SEND_SECONDS = 60


class Channel:
    """Any thread may send; one receives. Every failure is an `OSError`."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        # A socket has one timeout for both directions, and a request must not be split by an order.
        self._turn = threading.Lock()
        # Locks are not fair: senders queue, or the loop that ticks and receives could starve one.
        self._queue = threading.Lock()

    def send(self, data: bytes) -> None:
        with self._queue, self._turn:
            self._connection.settimeout(_SEND_SECONDS)
            self._connection.sendall(data)

    def offer(self, order: bytes) -> None:
        """Send a one-byte order unless the supervisor is behind with earlier ones."""
        with self._queue, self._turn:
            self._connection.settimeout(0.001)
            try:
                self._connection.send(order)
            except TimeoutError:
                return

    def receive(self, seconds: float) -> bytes:
        """What has come within that time, which may be nothing."""
        with self._turn:
            self._connection.settimeout(seconds)
            try:
                data = self._connection.recv(1 << 18)
            except TimeoutError:
                return b""
        if not data:
            raise ConnectionError("its first process is gone")
        return data

    def close(self) -> None:
        with self._turn:
            self._connection.close()
