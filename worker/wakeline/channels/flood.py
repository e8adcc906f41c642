"""How fast one reader is sent messages: the first few at once, and the rest in groups."""

from dataclasses import dataclass

from wakeline.timestamps import Timestamp

AT_ONCE = 5
_KEPT_FOR_QUESTIONS = 2  # so that a flood of mail never delays one
_ONE_MORE_EVERY = 15_000
_GATHERING = 3_000
_BETWEEN_GROUPS = 30_000


@dataclass
class Pace:
    _spent_until: Timestamp = 0  # each message moves this on, and it may be `AT_ONCE` steps ahead of now
    _held_since: Timestamp | None = None
    _grouped_at: Timestamp = 0

    def has_room(self, now: Timestamp, *, is_question: bool) -> bool:
        burst = AT_ONCE if is_question else AT_ONCE - _KEPT_FOR_QUESTIONS
        return self._spent_until - now <= (burst - 1) * _ONE_MORE_EVERY

    def note_sent(self, now: Timestamp) -> None:
        self._spent_until = max(self._spent_until, now) + _ONE_MORE_EVERY

    def note_held(self, now: Timestamp, *, any_held: bool) -> None:
        self._held_since = (self._held_since or now) if any_held else None

    def is_group_due(self, now: Timestamp) -> bool:
        if self._held_since is None:
            return False
        return now >= max(self._held_since + _GATHERING, self._grouped_at + _BETWEEN_GROUPS)

    def note_grouped(self, now: Timestamp) -> None:
        self._held_since, self._grouped_at = None, now
