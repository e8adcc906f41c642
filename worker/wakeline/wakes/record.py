"""What a host tells the worker about an episode that has ended."""

import socket

from wakeline.rules.parse import gist
from wakeline.rules.records import Episode
from wakeline.store.leases import Claim
from wakeline.wakes.triggers.base import EpisodeResult
from wakeline_contracts.digest import Digest, QueuedPing

_MOST_HASHES = 8


def episode_record(claim: Claim, digest: Digest, result: EpisodeResult, *, answers_for_tasks: bool) -> Episode:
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
    )
    if answers_for_tasks:  # the worker reports those that the agent says nothing about
        given = (ping.task for ping in waking if ping.kind in ("assigned", "resumed"))
        record.tasks_given = sorted({task.id for task in given if task})
    return record


def _words_hash(ping: QueuedPing) -> str | None:
    if ping.kind == "refused":  # being refused again is no news, whatever was refused
        return None
    if ping.kind == "message":
        return gist.of_words(ping.subject, ping.body)
    return ping.id  # a task's move is new each time
