"""One episode: an agent's pings reach the agent, or the operator's reach their phone.

Step 5 of a message's path, and the last. In `rules/pacing/schedule.py` the worker found that an agent's wake is due.
This file runs on a trigger host, which may be another process or another machine. Whatever the woken agent says goes
to intake, where `engine/loop.py` starts the path again.

Theory of operation
-------------------

The worker has left two things in Redis: a *ticket*, which is its permission for one episode, and an RQ job. The job is
only a doorbell. It makes a host call `run_episode` and decides nothing, so an extra job does no harm and a lost one
costs only time. The host then takes five steps:

1. Claim. One script trades the ticket for the agent's one *lease*. Of two hosts that try, one wins. The winner renews
   the lease for as long as the episode runs.
2. Digest. It reads the most pressing pings from the agent's wake queue. They stay on the queue.
3. Trigger. It hands the digest to the agent's trigger, which runs a command, calls a webhook or sends a notification.
   The operator is an agent like any other: a block is a ping on the operator's queue, and `notify` is the trigger that
   puts it on their phone, with the question and a link to the page where it is answered.
4. Outbox. It adds to intake the envelopes that a command left in its outbox file.
5. Finish. One script acknowledges the digest's pings, if the trigger succeeded, and leaves the result on the lease.

The host never frees the lease. The worker does, in the commit that weighs the result, so no episode can start before
the last one's failure has earned its delay.

If the host dies
----------------

Before the claim     The job is gone, but the wake is still due. The worker looks again within 20 s and adds a job.
During steps 2 to 4  Nobody renews the lease, and a watchdog kills the command before the lease ends. The worker
                     counts a failure, and gives a new ticket after the retry delay. The pings are still queued. An
                     outbox that had not been sent stays on the host's disk, and nothing sends it.
Just before step 5   The same, although the work was done: the agent is given those pings again, or the phone rings
                     twice.
After step 5         Nothing is lost. The worker needs only what is in Redis.

A ping is acknowledged only after it was delivered, so an episode runs *at least* once. The digest gives the attempt's
number, which tells an agent to check what it already did.
"""

import math
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import structlog

from wakeline.client import files
from wakeline.client.swarm import Swarm, persist
from wakeline.digests import select
from wakeline.errors import Unreachable
from wakeline.rules.inputs import Control
from wakeline.store import leases
from wakeline.store.intake import Upload
from wakeline.timestamps import ms
from wakeline.wakes.lease import LeaseRenewer
from wakeline.wakes.record import episode_record
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, Trigger
from wakeline_contracts.digest import Digest

log = structlog.get_logger()


def run_episode(swarm: Swarm, agent: str, trigger: Trigger, shutdown: threading.Event) -> None:
    """Run an episode if the agent is due one. It is safe to call at any time, from any number of hosts.

    Setting `shutdown` stops a running command. If this raises, the lease runs out as it does when the host dies.
    """
    asked_at = time.monotonic()
    claim = leases.claim(swarm.store, agent, ms(swarm.settings.timing.lease), socket.gethostname())
    if claim is None:
        return  # there is no ticket, the agent is paused or running, or no waking ping is left

    with LeaseRenewer(swarm.store, claim, asked_at) as lease:
        digest = select.collect(swarm.store, agent, claim.attempt, trigger.digest_chars)

        if any(ping.wake for ping in digest.pings):
            folder = Path(tempfile.mkdtemp(prefix="wakeline-"))
            episode = RunningEpisode(swarm, digest, lease, shutdown, folder)
            result = trigger.run(episode)  # a failure is returned, not raised
            _send_outbox(episode)
            shutil.rmtree(folder, ignore_errors=True)  # not in a `finally`: an outbox that was not sent is kept
            _log_result(digest, result)
        else:
            result = EpisodeResult("empty")  # the waking pings were withdrawn or acknowledged since the claim

        _finish(swarm, claim, trigger, digest, result, shutdown)


def _send_outbox(episode: RunningEpisode) -> None:
    """Send it however the command ended: a block written just before a crash must still be heard.

    This comes before `_finish`, so the worker has handled all that the episode said by the time it weighs the result.
    """
    if not episode.outbox.is_file():
        return
    agent = episode.digest.agent
    control = Control(sender=agent, outbox=True)  # whatever a line says, it is from this agent
    try:
        with episode.outbox.open("rb") as stream:
            for group in files.envelopes(stream):
                envelopes = [(raw, control) for _, raw in group]
                upload = Upload(episode.swarm.store, envelopes, replies=False, when_full=True)
                _outwait_outage(partial(upload.send, 0), episode.shutdown)
    except Unreachable:
        log.error("outbox not sent; it is kept for `wakeline send`", agent=agent, path=str(episode.outbox))
        raise


def _finish(
    swarm: Swarm,
    claim: leases.Claim,
    trigger: Trigger,
    digest: Digest,
    result: EpisodeResult,
    shutdown: threading.Event,
) -> None:
    """Acknowledge what was delivered, and leave the result on the lease for the worker."""
    record = episode_record(claim, digest, result, answers_for_tasks=trigger.answers_for_tasks)

    # By id: a ping that arrived during the episode, or did not fit, stays queued and earns a follow-up.
    delivered = []
    if result.ending == "succeeded":
        delivered = [ping.id for ping in digest.pings]

    # If the lease has run out meanwhile, the pings are still acknowledged, but the worker counts a failure.
    _outwait_outage(partial(leases.finish, swarm.store, claim, record, delivered), shutdown)


def _outwait_outage(write: Callable[[], object], shutdown: threading.Event) -> None:
    """Repeat a write while Redis is away, for as long as that is safe: giving up would waste the episode's work."""
    persist(write, math.inf, shutdown.is_set)


def _log_result(digest: Digest, result: EpisodeResult) -> None:
    facts = {"agent": digest.agent, "attempt": digest.attempt, "pings": len(digest.pings)}
    if result.error:
        facts["cause"] = result.error
    log.info(f"episode {result.ending}", **facts)
