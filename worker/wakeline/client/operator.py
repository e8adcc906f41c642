"""What an operator looks at and steers."""

from collections.abc import Sequence
from datetime import datetime
from heapq import nlargest
from itertools import islice
from typing import Any

from wakeline.client import tasks
from wakeline.client.swarm import Swarm
from wakeline.client.views import AgentView, Blocked, Status, as_episode, as_receipt, moment_or_none
from wakeline.errors import NotFound
from wakeline.rules.delivery import receipts
from wakeline.rules.inputs import EVERYONE
from wakeline.rules.pacing.schedule import limit_on
from wakeline.rules.policy import DAY
from wakeline.store import leases, lookups, meta, queues, stats
from wakeline.store.lookups import Standing
from wakeline.text import cite
from wakeline.timestamps import moment, ms, span
from wakeline_contracts.receipt import Receipt

WORKER_SILENCE_MS = 15_000
_DEEPEST_SHOWN = 10


def blocked(swarm: Swarm, page: int = 1, size: int = 50) -> Blocked:
    store, offset = swarm.store, (page - 1) * size
    totals = stats.totals(store)
    found = [task for task in lookups.tasks(store, lookups.waiting_ids(store, offset, size)) if task and task.block]
    distress = islice(tasks.refused_distress(store, min(offset + size, 5_000)), offset, offset + size)
    return Blocked(
        now=moment(totals.now),
        tasks=tasks.views(store, found),
        distress=[tasks.distress_view(*item) for item in distress],
        total_tasks=totals.waiting,
        total_distress=totals.distress,
    )


def status(swarm: Swarm) -> Status:
    store = swarm.store
    totals, depths = stats.totals(store), queues.depths(store)
    deepest = nlargest(_DEEPEST_SHOWN, depths, key=depths.__getitem__)
    return Status(
        swarm=store.keys.swarm,
        now=moment(totals.now),
        worker_alive=worker_alive(totals),
        worker_seen=moment_or_none(totals.worker_seen),
        backlog=totals.backlog,
        backlog_seconds=max(totals.now - (totals.oldest_in_backlog or totals.now), 0) / 1000,
        outcomes=family(totals.counts, "outcome"),
        reasons=family(totals.counts, "reason"),
        tasks=family(totals.counts, "state"),
        episodes=family(totals.counts, "episode"),
        oldest_waiting_seconds=(totals.now - (totals.oldest_waiting or totals.now)) / 1000,
        distress=totals.distress,
        dead_faults=totals.faults,
        dead_spam=totals.spam,
        pending_pings=sum(depth for depth in depths.values() if depth > 0),
        deepest_queues={agent: depths[agent] for agent in deepest if depths[agent] > 0},
        paused=lookups.paused(store),
        troubled=lookups.troubled_agents(store),
    )


def now(swarm: Swarm) -> datetime:
    return moment(meta.now(swarm.store))


def worker_alive(totals: stats.Totals) -> bool:
    return totals.worker_seen is not None and totals.now - totals.worker_seen < WORKER_SILENCE_MS


def family(counts: dict[str, int], prefix: str) -> dict[str, int]:
    named = ((name.partition(":"), number) for name, number in sorted(counts.items()))
    return {name: number for (kind, _, name), number in named if kind == prefix and number}


def explain_message(swarm: Swarm, message_id: str, sender: str | None = None) -> list[Receipt]:
    """Return the receipts under a message id, oldest first. An id that was used again has several."""
    store = swarm.store
    fates = lookups.receipts(store, [receipts.latest_key(message_id)])
    if fates:
        keys = [receipts.sender_key(message_id, name) for name in ("", *lookups.senders(store))]
        fates = [*lookups.receipts(store, keys), *fates]
        delivered = {receipts.content_key(message_id, f.fingerprint) for f in fates if f.outcome == "duplicate"}
        fates = [fate for fate in lookups.receipts(store, sorted(delivered)) if fate not in fates] + fates
    if sender:
        fates = [fate for fate in fates if fate.sender == swarm.address(sender)]
    if not fates:
        backlog = stats.totals(store).backlog
        hint = f"it may be among the {backlog:,} entries still in intake" if backlog else "check the id"
        raise NotFound(f"No message {cite(message_id)} has a receipt; {hint}.")
    return [as_receipt(message_id, fate) for fate in sorted(fates, key=lambda fate: fate.at)]


def known_agents(swarm: Swarm) -> list[str]:
    return sorted({swarm.operator, *swarm.policy.roster.agents, *lookups.pinged_agents(swarm.store)})


def explain_agents(swarm: Swarm, agents: Sequence[str], episodes: int = 5) -> list[AgentView]:
    """Say of each agent why it is or is not being woken."""
    store = swarm.store
    alive = worker_alive(stats.totals(store))
    rows = zip(agents, lookups.standings(store, agents), lookups.episodes(store, agents, episodes), strict=True)
    return [
        AgentView(
            agent=agent,
            **_verdict(swarm, agent, standing, worker_alive=alive),
            pending=standing.depth,
            waking_since=moment_or_none(standing.waking_since),
            episodes_today=standing.pacing.day_count if standing.now < standing.pacing.day_start + ms(DAY) else 0,
            error=standing.pacing.error,
            episodes=[as_episode(episode) for episode in recent],
        )
        for agent, standing, recent in rows
    ]


def pause(swarm: Swarm, agent: str | None, seconds: float | None = None, *, kill: bool = False) -> int | None:
    """Stop wakes for one agent, or for all but the operator. Returns when they start again, if they do."""
    length = min(ms(seconds), leases.FOR_EVER_MS) if seconds else leases.FOR_EVER_MS
    until = leases.pause(swarm.store, swarm.address(agent) if agent else EVERYONE, length, kill=kill)
    return until if seconds else None


def resume(swarm: Swarm, agent: str | None) -> bool:
    """Lift a pause, a hold or a slowing down. Returns whether a pause of everyone still covers the agent."""
    return leases.resume(swarm.store, swarm.address(agent) if agent else EVERYONE)


def _verdict(swarm: Swarm, agent: str, standing: Standing, *, worker_alive: bool) -> dict[str, Any]:
    now, pacing, lease = standing.now, standing.pacing, standing.lease
    limit = limit_on(swarm.policy, agent, pacing, now)
    lift = f"`wakeline resume {agent}` lifts this."
    if lease and not lease.episode.ended_at and now < lease.until:
        word, why = "running", f"An episode has run on {lease.episode.host} for {span(now - lease.episode.started_at)}."
    elif now < standing.paused_until:
        left = standing.paused_until - now
        word, why = "paused", f"It is paused{f' for {span(left)} more' * (left < leases.FOR_EVER_MS / 2)}."
    elif limit:
        cause = {
            "failures": f"It is held after {pacing.failures} failed episodes in a row",
            "daily-limit": f"It is held at its limit of {pacing.day_count} episodes a day",
            "spacing": f"It is slowed down after {pacing.fruitless} episodes that moved no task on",
        }[limit[0]]
        word, why = "spaced" if limit[0] == "spacing" else "held", f"{cause}, for {span(limit[1] - now)} more. {lift}"
    elif standing.waking_since is None:
        word, why = "quiet", "Only quiet pings are pending." if standing.depth else "Nothing is pending."
    elif now < pacing.retry_at:
        cause = f"failed ({pacing.failures} in a row)" if pacing.failures else "asked to be tried later"
        word, why = "retrying", f"Its last episode {cause}; the next try is in {span(pacing.retry_at - now)}."
    elif not worker_alive:
        word, why = "due", "A waking ping is pending, but no worker is running; start `wakeline up`."
    elif standing.ticket:
        word = "due"
        why = f"Its wake is queued, but no trigger has taken it: none runs for {agent}, or all its slots are busy."
    else:
        word, why = "due", "A waking ping is pending; the wake starts once its pings settle."
    return {"standing": word, "why": why}
