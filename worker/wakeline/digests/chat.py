"""A digest for a person: short, with a link to the console, and safe to post in a chat.

`push.py` fits these paragraphs into one notification.
"""

import json
from urllib.parse import urlencode

from wakeline.digests.blocker import blocker_lines
from wakeline.digests.markup import inert, without_colours
from wakeline.digests.prompt import earlier_lines, headline, quote
from wakeline.digests.rewriting import rewritten
from wakeline.digests.steps import is_about_approval, may_be_alarm, next_step
from wakeline.text import clip, printable
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.digest import Digest
from wakeline_contracts.ping import Ping

_LONGEST_QUOTE = 1_000
_LONGEST_APPROVAL = 3_000
_ROOM_FOR_EARLIER = 2_000
_NO_LIMIT = 2**31


def render(digest: Digest, console_url: str | None) -> str:
    """Return one paragraph for each ping. Without a `console_url`, a command to type takes the place of the link."""
    return "\n\n".join(paragraph(ping, console_url) for ping in digest.pings) + "\n"


def paragraph(ping: Ping, console_url: str | None, longest: int = _NO_LIMIT) -> str:
    """Return a ping's headline, its words and where to answer. No quoted passage has more than `longest` characters."""
    ping = readable(ping)
    lines = list(map(inert, [headline(ping), *quoted_lines(ping, longest)]))
    link = console_link(ping, console_url)
    if (step := next_step(ping)) and (not link or _needs_a_command(ping)):
        lines.append(inert(step))
    if link:
        lines.append(link)
    return "\n".join(lines)


def quoted_lines(ping: Ping, longest: int) -> list[str]:
    """Return all that stands between a ping's headline and where to answer."""
    lines = [printable(ping.detail)] if ping.detail else []
    if words := _quotable_words(ping, longest):
        lines.append(quote(words))
    return lines + earlier_lines(ping, min(longest * 2, _ROOM_FOR_EARLIER))


def is_cut(ping: Ping, longest: int) -> bool:
    """Whether `paragraph` leaves some of the ping's words out."""
    ping = readable(ping)
    shown = _quotable_words(ping, longest)
    passages = [line.text for line in blocker_lines(ping.blocker)] if ping.blocker else []
    return any(passage.strip() not in shown for passage in [*passages, *_message_passages(ping)])


def whole(digest: Digest) -> str:
    """Return all that the pings say, with nothing cut, for the episode's log."""
    paragraphs = []
    for ping in map(readable, digest.pings):
        passages = [line.passage(_NO_LIMIT) for line in blocker_lines(ping.blocker)] if ping.blocker else []
        passages += [ping.detail or "", ping.choice or "", *_message_passages(ping)]
        if ping.task and ping.origin != WORKER:
            passages += [json.dumps(keys, ensure_ascii=False) for keys in (ping.extra, ping.task.extra) if keys]
        lines = [headline(ping), quote(_distinct(passages)), *earlier_lines(ping, _NO_LIMIT), next_step(ping)]
        paragraphs.append("\n".join(filter(None, lines)))
    return "\n\n".join(paragraphs) + "\n"


def readable(ping: Ping) -> Ping:
    if is_about_approval(ping):  # whoever allows a command must see every character of it
        return ping
    return rewritten(ping, without_colours)


def _needs_a_command(ping: Ping) -> bool:
    """Whether to give the command beside the link, since what to do is no plain answer."""
    return may_be_alarm(ping) or is_about_approval(ping) or "lastWords" in ping.extra


def _message_passages(ping: Ping) -> list[str]:
    if ping.origin == WORKER:  # its subject is already the headline
        return [ping.body]
    passages = [ping.subject, ping.body]
    further_keys = {
        key: value for key, value in ping.extra.items() if key != "inReplyTo"
    }  # an id tells a person nothing
    if further_keys and not (ping.task or ping.kind == "refused"):
        passages.append(json.dumps(further_keys, ensure_ascii=False))
    return passages


def _quotable_words(ping: Ping, longest: int) -> str:
    """Return what the ping says, blocker first, with nothing said twice."""
    longest_quote, longest_approval = min(longest, _LONGEST_QUOTE), min(longest, _LONGEST_APPROVAL)
    passages = _message_passages(ping)
    if is_about_approval(ping) and len(ping.body) > longest_approval:
        passages = [clip(ping.body, longest_approval), "That is cut short. Read all of it before you allow it."]
    elif ping.task or ping.kind == "refused":  # the task's history or the dead letter has the rest
        passages = [clip(passage, longest_quote) for passage in passages]
    else:
        passages = [clip(passage, longest) for passage in passages]

    if ping.choice:
        passages = [f"Chosen: {ping.choice}", *(passage for passage in passages if passage.strip() != ping.choice)]
    if ping.blocker:
        passages[:0] = [line.passage(longest_quote) for line in blocker_lines(ping.blocker)]
    return _distinct(passages)


def _distinct(passages: list[str]) -> str:
    distinct = dict.fromkeys(passage.strip() for passage in passages)
    return "\n".join(passage for passage in distinct if passage)


def console_link(ping: Ping, console_url: str | None) -> str | None:
    if not console_url:
        return None
    console = console_url.rstrip("/")
    if ping.task:
        return f"{console}/task?{urlencode({'id': ping.task.id})}"
    if ping.origin == WORKER:
        return f"{console}/"
    return f"{console}/#mail" if ping.kind == "message" else f"{console}/"
