"""What each episode was given and printed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from wakeline.store import Store
from wakeline.store.redis import health
from wakeline.timestamps import Milliseconds

Stream = Literal["prompt", "stdout", "stderr", "notice"]
"""A `notice` is Wakeline's own word about the log."""

_MOST_BYTES = 128 * 1024 * 1024
_PIECE_OVERHEAD = 24
_PAGE = 500
_PAGE_FROM_THE_END = 20


class Piece(NamedTuple):
    stream: Stream
    text: bytes

    @property
    def size(self) -> int:
        """Roughly what it takes in Redis."""
        return len(self.text) + _PIECE_OVERHEAD


def room(store: Store) -> int:
    """Return the bytes that all of the agents' logs may take. Past that, those that were written longest ago go."""
    limit = int(health.server_facts(store).get("maxmemory", 0))
    return min(limit // 8, _MOST_BYTES) if limit else _MOST_BYTES


def append(
    store: Store,
    episode_id: str,
    place: int,
    pieces: Sequence[Piece],
    lifetime: Milliseconds,
    room: int,
    *,
    is_operators: bool = False,
) -> None:
    """Add pieces to a log that has `place` of them already, so that a repeat adds nothing. Raises RedisFull.

    The operator's logs have room of their own, since they hold what a notification has cut short.
    """
    shelf = "operator-" if is_operators else ""
    rows = [value for piece in pieces for value in (piece.stream, piece.text, piece.size)]
    store.call(store.scripts.command("log", episode_id, place, lifetime, room, shelf, *rows, runs_when_full=False))


def read_end(store: Store, episode_id: str, size: int) -> list[Piece]:
    """Return the fewest last pieces that come to `size` bytes."""
    key, end = store.keys.log(episode_id), "+"
    pieces: list[Piece] = []
    while page := store.one("XREVRANGE", key, end, "-", "COUNT", _PAGE_FROM_THE_END):
        for _, (stream, text) in page:
            pieces.append(Piece(stream.decode(), text))
            size -= len(text)
            if size <= 0:
                return pieces[::-1]
        end = f"({page[-1][0].decode()}"
    return pieces[::-1]


def read(store: Store, episode_id: str, place: int = 0) -> list[Piece]:
    """Return the pieces after the first `place`."""
    key, pieces = store.keys.log(episode_id), []
    start = f"{place + 1}-0"
    while page := store.one("XRANGE", key, start, "+", "COUNT", _PAGE):
        pieces += [Piece(stream.decode(), text) for _, (stream, text) in page]
        start = f"({page[-1][0].decode()}"
    return pieces
