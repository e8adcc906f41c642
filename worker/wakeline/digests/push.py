"""Fits a whole digest into one notification.

Pings that say the same become one group. Then ever tighter layouts are tried, until one fits the service. A push that
leaves anything out ends with the command that shows the rest.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from wakeline.digests import chat
from wakeline.digests.markup import inert, without_colours
from wakeline.digests.prompt import headline
from wakeline.digests.steps import is_about_approval
from wakeline.text import clip, one_line
from wakeline_contracts.digest import Digest
from wakeline_contracts.ping import Ping

_LONGEST_TITLE = 150
_FEW = 3  # this many pings that say the same are still shown one by one
_MOST_NAMED = 8  # of a group's members
_LONGEST_GIST = 80
_ROOM_FOR_A_LINK = 1_000

Group = Sequence[Ping]


class Room(NamedTuple):
    """What one notification may hold, its title included."""

    size: int  # in bytes of UTF-8, since some services count those
    lines: int = 0  # 0 for any number

    def holds(self, text: str) -> bool:
        return len(text.encode()) <= self.size and not (0 < self.lines <= text.count("\n"))


class Push(NamedTuple):
    title: str
    body: str

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}"


class _Layout(NamedTuple):
    shown: int  # groups that get a paragraph
    longest: int  # characters in each passage of those
    listed: int = 0  # further groups that get one line


def compose(digest: Digest, console_url: str | None, room: Room, episode_id: str) -> Push:
    """Return one push for a digest that is not empty. The episode's log must hold `chat.whole` of the digest."""
    groups = _groups(digest.pings)
    title = _title(digest, min(_LONGEST_TITLE, room.size // 3))
    the_rest = how_to_read_all(episode_id, console_url if room.size >= _ROOM_FOR_A_LINK else None)
    for layout in _layouts(len(groups), room):
        parts = _parts(groups, layout, console_url)
        if _leaves_something_out(groups, layout):
            parts.append(the_rest)
        body = "\n\n".join(parts)
        if room.holds(f"{title}\n{body}"):
            return Push(title, body)

    # As small as a text message: a few words, and where the rest is.
    bytes_left = max(room.size - len(f"{title}\n\n{the_rest}".encode()), 0)
    words = inert(_gist(groups[0][0], room.size)).encode()[:bytes_left].decode(errors="ignore")
    return Push(title, f"{words}\n{the_rest}".strip())


def how_to_read_all(episode_id: str, console_url: str | None = None) -> str:
    command = f"To read it all: wakeline logs --episode {episode_id}"
    return f"All of it: {console_url.rstrip('/')}/log?episode={episode_id}\n{command}" if console_url else command


def _title(digest: Digest, longest: int) -> str:
    first = inert(clip(headline(digest.pings[0]), longest))
    others = len(digest.pings) - 1
    if others:
        return f"{first} (+{others} more)"
    return first


def _layouts(groups: int, room: Room) -> list[_Layout]:
    """From the fullest to the tightest."""
    return [
        _Layout(groups, room.size),
        _Layout(groups, room.size // 2),
        _Layout(groups, min(room.size // 4, 1_000)),
        _Layout(10, 500, listed=20),
        _Layout(5, 500, listed=10),
        _Layout(_FEW, 300, listed=10),
        _Layout(_FEW, 150),
        _Layout(1, 300),
        _Layout(1, 80),
    ]


def _groups(pings: Sequence[Ping]) -> list[Group]:
    alike: defaultdict[Hashable, list[Ping]] = defaultdict(list)
    for ping in pings:
        alike[_what_it_says(ping)].append(ping)
    groups: list[Group] = []
    for ping in pings:
        peers = alike[_what_it_says(ping)]
        if len(peers) <= _FEW:
            groups.append([ping])
        elif ping is peers[0]:
            groups.append(peers)
    return groups


def _what_it_says(ping: Ping) -> Hashable:
    if is_about_approval(ping):  # each needs a decision of its own
        return ping.message_id
    if ping.blocker:
        return ping.kind, ping.blocker.summary, ping.blocker.requested_input
    return ping.kind, ping.subject, ping.body


def _parts(groups: list[Group], layout: _Layout, console_url: str | None) -> list[str]:
    parts: list[str] = []
    for first, *others in groups[: layout.shown]:
        text = chat.paragraph(first, console_url, layout.longest)
        if not parts:  # the title is its headline
            _, _, text = text.partition("\n")
        if others:
            text += f"\n{len(others)} more say the same: {_names(others)}"
        parts.append(text.strip() or inert(headline(first)))  # no service takes an empty body

    left = groups[layout.shown :]
    lines = [_line(group) for group in left[: layout.listed]]
    if unlisted := sum(len(group) for group in left[layout.listed :]):
        lines.append(f"And {unlisted} more.")
    if lines:
        parts.append("\n".join(lines))
    return parts


def _leaves_something_out(groups: list[Group], layout: _Layout) -> bool:
    if len(groups) > layout.shown:
        return True
    return any(len(group) > 1 or chat.is_cut(group[0], layout.longest) for group in groups)


def _names(pings: Sequence[Ping]) -> str:
    names = dict.fromkeys(
        f"{ping.task.assignee} ({one_line(ping.task.id, 20)})" if ping.task else ping.origin for ping in pings
    )
    named = list(names)[:_MOST_NAMED]
    if len(names) > _MOST_NAMED:
        named.append("…")
    return inert(", ".join(named))


def _line(group: Group) -> str:
    line = clip(headline(group[0]), _LONGEST_TITLE)
    if len(group) > 1:
        line += f" (+{len(group) - 1} alike)"
    if gist := _gist(group[0], _LONGEST_GIST):
        line += f" > {gist}"
    return inert(line)


def _gist(ping: Ping, longest: int) -> str:
    if is_about_approval(ping):  # half a command could pass for all of it
        return ""
    words = ping.blocker.summary if ping.blocker else ping.body or ping.subject
    return one_line(without_colours(words), longest)
