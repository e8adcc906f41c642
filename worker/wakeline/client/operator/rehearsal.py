"""A dry run: what the worker would do with some envelopes."""

import msgspec

from wakeline.client.swarm import Swarm
from wakeline.rules.decision import Missing
from wakeline.rules.fold import fold
from wakeline.rules.inputs import CONTROL_FIELD, ENVELOPE_FIELD, Control, Entry, Snapshot
from wakeline.rules.parse.envelope import parse_all
from wakeline.store import agents, meta
from wakeline.store.receipts import Reply
from wakeline.store.snapshot import load_missing
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES


def rehearse(swarm: Swarm, envelopes: list[tuple[bytes, Control]]) -> list[Reply | None]:
    """Run the worker's own rules on today's data, and commit nothing."""
    now = meta.now(swarm.store)
    snapshot = Snapshot(now, horizon=now, maybe_held=agents.maybe_held(swarm.store))
    entries = []
    for index, (raw, control) in enumerate(envelopes):
        fields = [ENVELOPE_FIELD, raw, CONTROL_FIELD, msgspec.json.encode(control)]
        oversize = len(raw) if len(raw) > MAX_ENVELOPE_BYTES else 0
        entries.append(Entry(f"0-{index}", now, fields, oversize))
    parsed = parse_all(entries, swarm.policy.roster)

    replies: list[Reply | None] = []
    with swarm.store.link() as link:
        while rest := parsed[len(replies) :]:  # a fold may stop early
            result = fold(rest, snapshot, swarm.policy)
            if isinstance(result, Missing):
                load_missing(link, snapshot, result.needs)
            else:
                replies += [Reply(issued.message_id, issued.receipt) for issued in result.effects.receipts]
    return replies
