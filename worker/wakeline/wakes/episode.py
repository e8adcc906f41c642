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

The host never frees the lease. The worker does, in the commit that books the result, so no episode can start before
the last one's failure has earned its delay.

If the host is frozen, or Redis is away
---------------------------------------

Nobody renews the lease, and a watchdog suspends the command before the lease ends. The worker may give the episode up
and let another start. If none has by the time that the host is back, the episode goes on as if nothing had happened.
Otherwise its command is killed, and only its outbox is sent.

If the host dies
----------------

Before the claim     The job is gone, but the wake is still due. The worker looks again within 20 s and adds a job.
During steps 2 and 3 The watchdog kills the command. The next host on that machine finds the episode's folder, and
                     takes steps 4 and 5 for it, as a failure. Without one, the lease runs out, which is a failure too.
                     The pings are still queued, and the worker gives a new ticket after the retry delay.
During steps 4 and 5 The folder has the result, so the next host there books it as what it was. If another machine is
                     quicker, the agent is given those pings again. A phone may ring twice.
After step 5         Nothing is lost. The worker needs only what is in Redis.

A ping is acknowledged only after it was delivered, so an episode runs *at least* once. The digest gives the attempt's
number, which tells an agent to check what it already did.
"""

import socket
import time

import structlog

from wakeline.channels import posting
from wakeline.client.swarm import Swarm
from wakeline.clock import uptime
from wakeline.digests import select
from wakeline.store import leases
from wakeline.timestamps import ms
from wakeline.wakes import closing
from wakeline.wakes.episode_log import EpisodeLog
from wakeline.wakes.folder import Closing, EpisodeFolder
from wakeline.wakes.lease import LeaseRenewer
from wakeline.wakes.record import episode_record, tasks_given
from wakeline.wakes.shutdown import Shutdown
from wakeline.wakes.slots import Slots
from wakeline.wakes.taken_up import tasks_taken_up
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, Trigger

log = structlog.get_logger()


def run_episode(swarm: Swarm, agent: str, trigger: Trigger, shutdown: Shutdown, slots: Slots) -> None:
    """Run an episode if the agent is due one. It is safe to call at any time, from any number of hosts.

    If this raises, the episode is left as it is when the host dies.
    """
    store, timing = swarm.store, swarm.settings.timing
    closing.close_abandoned(swarm)  # what the agent said last time comes first

    asked_at, token = uptime(), leases.new_token()
    claim = shutdown.outwait(lambda: leases.claim(store, agent, ms(timing.lease), socket.gethostname(), token))
    if claim is None:
        return  # there is no ticket, the agent is paused or running, or no waking ping is left

    operator = shutdown.outwait(lambda: swarm.operator)
    episode_log = EpisodeLog(store, token, ms(timing.keep_logs), is_operators=agent == operator)
    with LeaseRenewer(store, claim, asked_at) as lease, episode_log:
        digest = shutdown.outwait(lambda: select.collect(store, agent, claim.attempt, trigger.digest_chars))
        taken_up = (
            shutdown.outwait(lambda: tasks_taken_up(store, digest, operator)) if trigger.answers_for_tasks else []
        )

        def closing_for(result: EpisodeResult) -> Closing:
            record = episode_record(
                claim, digest, result, answers_for_tasks=trigger.answers_for_tasks, operator=operator, taken_up=taken_up
            )
            # By id: a ping that arrived during the episode, or did not fit, stays queued and earns a follow-up.
            handled = digest.pings if result.ending == "succeeded" else []
            delivered = [ping.id for ping in handled if ping.id not in result.left_queued]
            return Closing(claim, record, delivered, swarm.settings.mask().fingerprints(claim.token))

        host_died = EpisodeResult("failed", f"Its trigger on {socket.gethostname()} died.")
        with EpisodeFolder.of(swarm, closing_for(host_died)) as folder:
            episode = RunningEpisode(
                swarm, claim, digest, lease, shutdown, folder, episode_log, slots, tasks_given(digest, taken_up)
            )
            if agent == operator:
                shutdown.outwait(lambda: posting.post(swarm, digest.pings, claim.token))
            result = _deliver(trigger, episode)
            folder.note_result(closing_for(result))

            # However the command ended: a block written just before a crash must still be heard. And before the
            # finish, so that the worker has handled all that the episode said by the time it judges the result.
            shutdown.outwait(lambda: closing.send_outbox(swarm, folder))
            shutdown.outwait(episode_log.send_rest)
            shutdown.outwait(lambda: closing.finish(swarm, folder))


def _deliver(trigger: Trigger, episode: RunningEpisode) -> EpisodeResult:
    digest, lease = episode.digest, episode.lease
    while lease.in_doubt and not (lease.lost or episode.shutdown.is_stopping):  # an outage came after the claim
        time.sleep(0.05)
    if lease.in_doubt or not any(ping.wake for ping in digest.pings):  # they may have been withdrawn since the claim
        return EpisodeResult("empty")

    result = trigger.run(episode)  # a failure is returned, not raised
    facts = {"agent": digest.agent, "attempt": digest.attempt, "pings": len(digest.pings)}
    if result.error:
        facts["cause"] = result.error
    log.info(f"episode {result.ending}", **facts)
    return result
