"""Closes an episode, whether it is this host's own or one that a dead host left behind."""

import structlog

from wakeline import episode_mark
from wakeline.client.swarm import Swarm
from wakeline.rules.inputs import Control
from wakeline.store import leases
from wakeline.store.intake import Upload
from wakeline.wakes.folder import EpisodeFolder
from wakeline.wakes.processes.tree import ProcessTree

log = structlog.get_logger()


def send_outbox(swarm: Swarm, folder: EpisodeFolder) -> None:
    """Add the outbox's envelopes to intake. However often this is called, by any host, they are added once."""
    claim, mask = folder.closing.claim, swarm.settings.mask()
    control = Control(sender=claim.agent, outbox=True)  # whatever a line says, it is from this agent
    for number, group in enumerate(folder.outbox.envelopes()):
        mask.recall(folder.closing.secrets, claim.token, b"\n".join(group))
        envelopes = [(mask.envelope(raw), control) for raw in group]
        Upload(swarm.store, envelopes, replies=False, outbox_part=f"{claim.token}-{number}").send(0)


def finish(swarm: Swarm, folder: EpisodeFolder) -> None:
    """Acknowledge what was delivered, and leave the result on the lease for the worker. It is safe to repeat."""
    closing = folder.closing
    leases.finish(swarm.store, closing.claim, closing.record, closing.delivered)
    folder.remove()


def close_abandoned(swarm: Swarm) -> None:
    """Close the episodes that dead hosts left on this machine. Raises `Unreachable`, and then they are kept."""
    for folder in EpisodeFolder.abandoned(swarm):
        claim = folder.closing.claim
        ProcessTree(episode_mark.of(claim.agent, claim.token)).kill()  # its watchdog may have died with the host
        try:
            send_outbox(swarm, folder)
        except OSError as error:  # one bad folder must not keep every agent from starting
            log.error("episode not recovered", agent=claim.agent, cause=str(error))
            continue
        finish(swarm, folder)
        log.info("episode recovered", agent=claim.agent, ending=folder.closing.record.ending)
