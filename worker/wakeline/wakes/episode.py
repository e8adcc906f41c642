"""One episode, from the claim to the result."""

import math
import shutil
import socket
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import structlog

from wakeline.client import files
from wakeline.client.swarm import Swarm, persist
from wakeline.digests import select
from wakeline.errors import Unreachable
from wakeline.rules.inputs import Control
from wakeline.rules.records import Episode
from wakeline.settings import AgentSettings
from wakeline.store import leases
from wakeline.store.intake import Upload
from wakeline.timestamps import ms
from wakeline.wakes.lease import LeaseRenewer
from wakeline.wakes.run import Result, Run
from wakeline.wakes.triggers.command import run_command

log = structlog.get_logger()

_PHONE_CHARS = 6_000


def run_episode(swarm: Swarm, agent: str, trigger: AgentSettings, shutdown: threading.Event) -> None:
    """Run an episode if the agent is due one. Safe to call at any time, from any number of hosts."""
    store, host, asked_at = swarm.store, socket.gethostname(), time.monotonic()
    claim = leases.claim(store, agent, ms(swarm.settings.timing.lease), host)
    if claim is None:
        return
    with LeaseRenewer(store, claim, asked_at, shutdown) as renewer:
        digest = select.collect(store, agent, claim.attempt, _PHONE_CHARS if trigger.notify else select.MOST_CHARS)
        result = Result("empty")
        if any(ping.wake for ping in digest.pings):
            run = Run(swarm, trigger, digest, renewer, Path(tempfile.mkdtemp(prefix="wakeline-")))
            result = _pull(run)
            _send_outbox(run, shutdown)
            shutil.rmtree(run.folder, ignore_errors=True)
            facts = {"agent": agent, "attempt": claim.attempt, "pings": len(digest.pings)}
            log.info(f"episode {result.ending}", **facts, **({"cause": result.error} if result.error else {}))

        episode = Episode(claim.started_at, claim.attempt, host, result.ending, pings=len(digest.pings))
        episode.exit_code, episode.error, episode.output = result.exit_code, result.error, result.output
        if trigger.command:
            given = (ping.task for ping in digest.pings if ping.kind in ("assigned", "resumed") and ping.wake)
            episode.tasks_given = sorted({task.id for task in given if task})
        handled = [ping.id for ping in digest.pings] if result.ending == "succeeded" else []
        persist(partial(leases.finish, store, claim, episode, handled), math.inf, shutdown.is_set)


def _pull(run: Run) -> Result:
    trigger = run.trigger
    if trigger.command:
        return run_command(run, trigger.command)
    # These two are slow to import, and most hosts need at most one.
    if trigger.webhook:
        from wakeline.wakes.triggers.webhook import post_digest

        return post_digest(run, trigger.webhook)
    if trigger.notify:
        from wakeline.wakes.triggers.notify import notify

        return notify(run, trigger.notify)
    return Result("cannot-start", f"wakeline.toml on {socket.gethostname()} gives {run.digest.agent} no trigger.")


def _send_outbox(run: Run, shutdown: threading.Event) -> None:
    """Send it however the command ended: a block written just before a crash must still be heard."""
    if not run.outbox.is_file():
        return
    control = Control(sender=run.digest.agent, outbox=True)
    try:
        with run.outbox.open("rb") as stream:
            for group in files.envelopes(stream):
                upload = Upload(run.swarm.store, [(raw, control) for _, raw in group], replies=False, when_full=True)
                persist(partial(upload.send, 0), math.inf, shutdown.is_set)
    except Unreachable:
        log.error("outbox not sent; it is kept for `wakeline send`", agent=run.digest.agent, path=str(run.outbox))
        raise
