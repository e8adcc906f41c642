"""A digest for a person's phone."""

import json
import re
from urllib.parse import urlencode

from wakeline.digests.prompt import headline, next_step, quote
from wakeline.text import clip, printable
from wakeline.wakes.run import Run
from wakeline_contracts.addresses import WORKER
from wakeline_contracts.digest import Digest
from wakeline_contracts.ping import Ping

_LONGEST_QUOTE = 1_000
# Chat services read these as mentions and as links under another name.
_CHAT_MARKUP = re.compile(r"<(?=[!@#]|\w+:)|@(?=(?:everyone|here|channel|all|room)\b)|\](?=\()")


def title(digest: Digest) -> str:
    others = len(digest.pings) - 1
    return _inert(clip(headline(digest.pings[0]), 150)) + f" (+{others} more)" * (others > 0)


def render(run: Run) -> str:
    return "\n\n".join(_section(ping, run.swarm.settings.console_url) for ping in run.digest.pings) + "\n"


def _section(ping: Ping, console_url: str | None) -> str:
    said = ["" if ping.origin == WORKER else ping.subject, ping.body]
    if ping.blocker:
        said = [ping.blocker.summary, ping.blocker.requested_input or "", *said]
    # What is cut can be read in the task's history or the dead letter. Plain mail is kept nowhere else.
    if ping.task or ping.kind == "refused":
        said = [clip(text, _LONGEST_QUOTE) for text in said]
    elif ping.extra and ping.origin != WORKER:
        said.append(json.dumps(ping.extra, ensure_ascii=False))
    words = "\n".join(dict.fromkeys(text.strip() for text in said if text.strip()))
    lines = [headline(ping), printable(ping.detail or ""), words and quote(words)]
    return "\n".join(filter(None, (*map(_inert, lines), _link(ping, console_url) or _inert(next_step(ping) or ""))))


def _link(ping: Ping, console_url: str | None) -> str | None:
    if not console_url:
        return None
    if ping.task:
        return f"{console_url.rstrip('/')}/task?{urlencode({'id': ping.task.id})}"
    return f"{console_url.rstrip('/')}/" if ping.origin == WORKER else None


def _inert(text: str) -> str:
    return _CHAT_MARKUP.sub("\\g<0>\N{ZERO WIDTH SPACE}", text)
