"""A container's standard streams as a channel."""

from typing import TYPE_CHECKING, Any

from reproof.shared.sandbox.supervisor.channel import Channel

if TYPE_CHECKING:
    from docker import APIClient

_HEADER = 8


class Attachment(Channel):
    """The engine sends output in frames: a stream's number, a length and that many bytes."""

    def __init__(self, api: "APIClient", container: str) -> None:
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        # Kept because the connection closes when this wrapper is collected.
        self._stream: Any = api.attach_socket(container, params=streams)
        super().__init__(getattr(self._stream, "_sock", self._stream))
        self._buffer = bytearray()

    def receive(self, seconds: float) -> bytes:
        self._buffer += super().receive(seconds)
        data = bytearray()
        while len(self._buffer) >= _HEADER:
            end = _HEADER + int.from_bytes(self._buffer[4:_HEADER])
            if len(self._buffer) < end:
                break
            data += self._buffer[_HEADER:end]
            del self._buffer[:end]
        return bytes(data)

    def close(self) -> None:
        if response := getattr(self._stream, "_response", None):
            response.close()
        super().close()
