"""Copies of a ping with its free text changed. Ids, states and addresses stay as they are."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from wakeline.text import clip
from wakeline_contracts.blocker import Blocker
from wakeline_contracts.digest import Brief, Digest
from wakeline_contracts.ping import Ping

AnyPing = TypeVar("AnyPing", bound=Ping)
Change = Callable[[str], str]


def rewritten(ping: AnyPing, change: Change) -> AnyPing:
    """Return the ping with `change` applied to each of its texts."""
    earlier = [
        question.model_copy(
            update=_changed(question, change, "answer") | {"blocker": _blocker(question.blocker, change)}
        )
        for question in ping.earlier
    ]
    update = _changed(ping, change, "subject", "body", "detail") | {"earlier": earlier}
    if ping.blocker:
        update["blocker"] = _blocker(ping.blocker, change)
    return ping.model_copy(update=update)


def clipped(digest: Digest, longest: int) -> Digest:
    """Return the digest with no text over `longest` characters, and without the unknown keys that pass that."""
    shorten = partial(clip, limit=longest)
    pings = []
    for ping in digest.pings:
        short = rewritten(ping, shorten).model_copy(update={"extra": _keys_that_fit(ping.extra, longest)})
        if ping.task:
            task = ping.task.model_copy(update={"extra": _keys_that_fit(ping.task.extra, longest)})
            short = short.model_copy(update={"task": task})
        pings.append(short)
    briefs = {
        task_id: Brief(subject=shorten(brief.subject), body=shorten(brief.body))
        for task_id, brief in digest.briefs.items()
    }
    return digest.model_copy(update={"pings": pings, "briefs": briefs})


def _blocker(blocker: Blocker, change: Change) -> Blocker:
    update = _changed(blocker, change, "summary", "requested_input", "retry", "artifact_link")
    return blocker.model_copy(update=update | {"options": [change(option) for option in blocker.options]})


def _changed(model: object, change: Change, *fields: str) -> dict[str, Any]:
    return {field: change(text) for field in fields if (text := getattr(model, field))}


def _keys_that_fit(extra: dict[str, Any], room: int) -> dict[str, Any]:
    kept = {}
    for key, value in extra.items():
        size = len(json.dumps({key: value}, ensure_ascii=False))
        if size <= room:
            kept[key] = value
            room -= size
    return kept
