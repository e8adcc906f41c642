"""A digest for a person: short, with a link to the console, and safe to post in a chat."""

import json
import re
from urllib.parse import urlencode

from wakeline.digests.blocker import blocker_lines
from wakeline.digests.prompt import earlier_lines, headline, quote
from wakeline.digests.steps import is_about_approval, may_be_alarm, next_step
from wakeline.text import clip, printable
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.digest import Digest
from wakeline_contracts.ping import Ping

_LONGEST_TITLE = 150
_LONGEST_QUOTE = 1_000
_LONGEST_APPROVAL = 3_000
_ROOM_FOR_EARLIER = 2_000
# Chat services read these as mentions and as links under another name.
_CHAT_MARKUP = re.compile(
    r"""
      <(?=[!@#]|\w+:)                            # <!channel>, <@user>, <#room> and <https://there|here>
    | @(?=(?:everyone|here|channel|all|room)\b)
    | \](?=\()                                   # [here](https://there)
    """,
    re.VERBOSE,
)


def title(digest: Digest) -> str:
    """Return the headline of the first ping, and how many follow it. The digest must not be empty."""
    first = _inert(clip(headline(digest.pings[0]), _LONGEST_TITLE))
    others = len(digest.pings) - 1
    if others:
        return f"{first} (+{others} more)"
    return first


def render(digest: Digest, console_url: str | None) -> str:
    """Return one paragraph for each ping. Without a `console_url`, a command to type takes the place of the link."""
    return "\n\n".join(_paragraph(ping, console_url) for ping in digest.pings) + "\n"


def _paragraph(ping: Ping, console_url: str | None) -> str:
    lines = [_inert(headline(ping))]
    if ping.detail:
        lines.append(_inert(printable(ping.detail)))
    if words := _quotable_words(ping):
        lines.append(_inert(quote(words)))
    lines += map(_inert, earlier_lines(ping, _ROOM_FOR_EARLIER))
    link = _console_link(ping, console_url)
    if (step := next_step(ping)) and (not link or _needs_a_command(ping)):
        lines.append(_inert(step))
    if link:
        lines.append(link)
    return "\n".join(lines)


def _needs_a_command(ping: Ping) -> bool:
    """Whether there is something to do for which the console has no form."""
    return may_be_alarm(ping) or is_about_approval(ping) or "lastWords" in ping.extra


def _quotable_words(ping: Ping) -> str:
    """Return what the ping says, blocker first, with nothing said twice."""
    from_agent = ping.origin != WORKER
    passages = []
    if from_agent:  # the worker's subject is already the headline
        passages.append(ping.subject)
    passages.append(ping.body)

    # What is cut can be read in the task's history or the dead letter. Plain mail is kept nowhere else.
    if is_about_approval(ping) and len(ping.body) > _LONGEST_APPROVAL:
        passages = [clip(ping.body, _LONGEST_APPROVAL), "That is cut short. Read all of it before you allow it."]
    elif ping.task or ping.kind == "refused":
        passages = [clip(passage, _LONGEST_QUOTE) for passage in passages]
    elif from_agent and ping.extra:
        passages.append(json.dumps(ping.extra, ensure_ascii=False))

    if ping.choice:
        passages = [f"Chosen: {ping.choice}", *(passage for passage in passages if passage.strip() != ping.choice)]
    if ping.blocker:
        passages[:0] = [line.passage(_LONGEST_QUOTE) for line in blocker_lines(ping.blocker)]

    distinct = dict.fromkeys(passage.strip() for passage in passages)
    return "\n".join(passage for passage in distinct if passage)


def _console_link(ping: Ping, console_url: str | None) -> str | None:
    if not console_url:
        return None
    console = console_url.rstrip("/")
    if ping.task:
        return f"{console}/task?{urlencode({'id': ping.task.id})}"
    if ping.origin == WORKER:
        return f"{console}/"
    return None  # plain mail has no page


def _inert(text: str) -> str:
    """Break chat markup with a space that nobody sees, so that an agent cannot page a channel or disguise a link."""
    return _CHAT_MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
