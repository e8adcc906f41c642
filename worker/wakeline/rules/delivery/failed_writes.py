"""Tells the operator of writes that failed in earlier commits, with the words of all that they lost."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
from pydantic import ValidationError

from wakeline.rules.delivery import alerts
from wakeline.rules.effects import Effects
from wakeline.rules.inputs import FailedWrite
from wakeline.rules.state import State
from wakeline.text import cite, one_line
from wakeline_contracts.ping import Ping

_LONGEST_BODY = 16_000  # more takes more alerts. No quote is cut, since it may be the only copy
_ADVICE = "`wakeline doctor` checks what the Redis user may do."


def report(state: State, effects: Effects, failures: list[FailedWrite]) -> None:
    quotes: defaultdict[str, list[str]] = defaultdict(list)
    for failure in failures:
        effects.failures_told.append(failure.number)
        ping = _read(failure.lost) if failure.agent else None
        if ping and ping.kind == "stalled" and ping.extra.get("topic") == "write-failed":
            alerts.write_failed(state, effects, ping.subject, ping.body)  # quoted, it would grow with each try
            continue
        lost = quotes[f"{failure.command} on {one_line(failure.key)} failed: {one_line(failure.error)}"]
        if failure.lost:
            lost.append(_quote(ping) if ping else f"This was not stored:\n{failure.lost}")
    for subject, lost in quotes.items():
        for page in _pages(lost):
            alerts.write_failed(state, effects, subject, "\n\n".join([*page, _ADVICE]))


def cut_off_operator(state: State, failures: list[FailedWrite]) -> bool:
    """Whether the operator's queue failed. Nothing more is taken from intake until it has taken the alert."""
    return any(failure.agent == state.operator for failure in failures)


def _read(raw: str) -> Ping | None:
    try:
        return Ping.model_validate_json(raw)
    except ValidationError:
        return None


def _quote(ping: Ping) -> str:
    about = f" about task {cite(ping.task.id)}" if ping.task else ""
    lines = [f"{ping.to} did not get this `{ping.kind}` ping from {ping.origin}{about}:", ping.subject, ping.body]
    if ping.blocker:
        lines += [ping.blocker.summary, ping.blocker.requested_input or ""]
    lines.append(ping.detail or "")
    lines += [msgspec.json.encode(extra).decode() for extra in (ping.extra, ping.task and ping.task.extra) if extra]
    return "\n".join(line for line in lines if line)


def _pages(quotes: list[str]) -> Iterator[list[str]]:
    page: list[str] = []
    size = 0
    for quote in quotes:
        if page and size + len(quote) > _LONGEST_BODY:
            yield page
            page, size = [], 0
        page.append(quote)
        size += len(quote)
    yield page
