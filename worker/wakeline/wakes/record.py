"""What a host tells the worker about an episode that has ended."""

import socket
from collections.abc import Sequence

from wakeline.rules.outgoing import DISTRESS_KINDS
from wakeline.rules.parse import gist
from wakeline.rules.records import Episode
from wakeline.store.leases import Claim
from wakeline.wakes.result import EpisodeResult
from wakeline_contracts.addresses import OPERATOR
from wakeline_contracts.digest import Digest, QueuedPing

_MOST_HASHES = 8


def episode_record(
    claim: Claim,
    digest: Digest,
    result: EpisodeResult,
    *,
    answers_for_tasks: bool,
    operator: str = OPERATOR,
    taken_up: Sequence[str] = (),
) -> Episode:
    waking = [ping for ping in digest.pings if ping.wake]
    words_read = dict.fromkeys(filter(None, map(_words_hash, waking)))
    record = Episode(
        started_at=claim.started_at,
        attempt=claim.attempt,
        host=socket.gethostname(),
        ending=result.ending,
        pings=len(digest.pings),
        exit_code=result.exit_code,
        error=result.error,
        output=result.output,
        timed_out=result.timed_out,
        words_read=list(words_read)[-_MOST_HASHES:],
        spent=result.spent,
        tasks_worked=list(result.tasks_worked),
        limit_resets_at=result.limit_resets_at,
        refused=list(result.refused),
        has_distress=any(map(_is_distress, waking)),
    )
    if answers_for_tasks and not result.awaits_approval:  # the worker acts on what the agent has left unsaid
        record.tasks_given = tasks_given(digest, taken_up)
        record.final_message = result.final_message if result.ending == "succeeded" else ""
        record.operators_mail = operators_mail(digest, operator)
    return record


def operators_mail(digest: Digest, operator: str) -> str | None:
    """Return the id of the mail that the episode's final message would answer."""
    for ping in reversed(digest.pings):
        if ping.wake and ping.kind == "message" and ping.origin == operator:
            return ping.message_id
        if ping.kind == "approval" and "operatorsMail" in ping.extra:
            return str(ping.extra["operatorsMail"])
    return None


def tasks_given(digest: Digest, taken_up: Sequence[str] = ()) -> list[str]:
    """Return the tasks that the agent is woken to work on."""
    named = {task_id for ping in digest.pings if ping.wake for task_id in tasks_to_work_on(ping)}
    return sorted(named.union(taken_up))


def tasks_to_work_on(ping: QueuedPing) -> list[str]:
    if ping.kind == "approval" and "verdict" in ping.extra:
        return list(ping.extra.get("tasks", ()))
    if ping.task and ping.kind in ("assigned", "resumed", "unblocked") and ping.task.assignee == ping.to:
        return [ping.task.id]
    return []


def _is_distress(ping: QueuedPing) -> bool:
    return ping.priority == "high" and (ping.kind in DISTRESS_KINDS or ping.blocker is not None)


def _words_hash(ping: QueuedPing) -> str | None:
    if ping.kind == "refused":  # being refused again is no news, whatever was refused
        return None
    if ping.kind == "message":
        return gist.of_words(ping.subject, ping.body)
    return ping.id  # a task's move is new each time
