"""Copies an episode's prompt and output to Redis while it runs, for `wakeline logs` on any host."""

import threading
from collections import deque
from contextlib import suppress
from typing import Self

from wakeline.errors import RedisFull, WakelineError
from wakeline.store import Store, episode_logs
from wakeline.store.episode_logs import Piece, Stream
from wakeline.timestamps import Milliseconds

_START_BYTES = 3 * 1024 * 1024
_END_BYTES = 1024 * 1024
_SEND_EVERY = 0.2
_PIECES_AT_ONCE = 200

_WITHHELD = "The output is past 3 MiB. Its last 1 MiB follows when the episode ends.\n"


class EpisodeLog:
    """Keeps the start and the end of a long output. Writing never waits for Redis."""

    def __init__(self, store: Store, episode_id: str, lifetime: Milliseconds, *, is_operators: bool = False) -> None:
        self._store = store
        self._episode_id = episode_id
        self._lifetime = lifetime
        self._is_operators = is_operators
        self._writing = threading.Lock()
        self._sending = threading.Lock()
        self._ended = threading.Event()
        self._unsent: deque[Piece] = deque()
        self._pieces_sent = 0
        self._room = 0
        self._start_bytes = 0
        self._end: deque[Piece] = deque()
        self._end_bytes = 0
        self._bytes_left_out = 0

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_sending, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def write(self, stream: Stream, text: str) -> None:
        """Add text. Any thread may call this."""
        piece = Piece(stream, text.encode(errors="replace"))
        with self._writing:
            if self._start_bytes < _START_BYTES:
                self._start_bytes += piece.size
                self._unsent.append(piece)
                return
            if not self._end_bytes:
                self._unsent.append(Piece("notice", _WITHHELD.encode()))
            self._end.append(piece)
            self._end_bytes += piece.size
            while self._end_bytes - self._end[0].size >= _END_BYTES:
                dropped = self._end.popleft()
                self._end_bytes -= dropped.size
                self._bytes_left_out += len(dropped.text)

    def send_rest(self) -> None:
        """Send all that is left, once nothing more is written. Raises `Unreachable`, and is safe to repeat."""
        with self._writing:
            if self._bytes_left_out:
                self._unsent.append(Piece("notice", f"{self._bytes_left_out:,} bytes are left out here.\n".encode()))
            self._unsent += self._end
            self._end.clear()
            self._bytes_left_out = 0
        with suppress(RedisFull):  # a log must not take the room that messages need
            self._send()

    def _keep_sending(self) -> None:
        while not self._ended.wait(_SEND_EVERY):
            with suppress(WakelineError):  # it is kept for the next try
                self._send()

    def _send(self) -> None:
        with self._sending:
            while pieces := [self._unsent[index] for index in range(min(len(self._unsent), _PIECES_AT_ONCE))]:
                self._room = self._room or episode_logs.room(self._store)
                episode_logs.append(
                    self._store,
                    self._episode_id,
                    self._pieces_sent,
                    pieces,
                    self._lifetime,
                    self._room,
                    is_operators=self._is_operators,
                )
                self._pieces_sent += len(pieces)
                for _ in pieces:
                    self._unsent.popleft()
