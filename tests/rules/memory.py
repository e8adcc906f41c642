"""The rules with no Redis: a dict holds the records, and each call folds one batch."""

import json
from collections import defaultdict
from itertools import count

from wakeline.rules.decision import Missing
from wakeline.rules.fold import fold
from wakeline.rules.inputs import Entry, Snapshot, Timer
from wakeline.rules.parse.envelope import parse_all
from wakeline.rules.policy import Policy, Timing
from wakeline.rules.state import DECODERS
from wakeline.timestamps import StreamId, ms

ABSENT = {
    "heard": True,
    "depths": 0,
    "leased": False,
    "open_tasks": [],
    "latest_senders": [],
    "mailbox": False,
    "dead_letters": False,
    "oldest_spam": [],
}


class Memory:
    def __init__(self, **timing):
        self.policy = Policy(timing=Timing(**timing))
        self.now = 1_800_000_000_000
        self.tables = defaultdict(dict)
        self.timers = {}
        self.pings = {}
        self.folds = 0
        self._last_id = StreamId(0, 0)
        self._entry_numbers = count()

    def parsed(self, *envelopes):
        entries = [
            Entry(f"{self.now}-{next(self._entry_numbers)}", self.now, [b"envelope", json.dumps(envelope).encode()])
            for envelope in envelopes
        ]
        return parse_all(entries, self.policy.roster)

    def send(self, *envelopes, due_agents=()):
        """Fold them, keep what that decides, and return the decision."""
        due = sorted(Timer(at, task_id) for task_id, at in self.timers.items() if at is not None and at <= self.now)
        snapshot = Snapshot(self.now, self.now, self._last_id, due, due_agents=list(due_agents))
        entries = self.parsed(*envelopes)
        while isinstance(result := fold(entries, snapshot, self.policy), Missing):
            self.folds += 1
            for table, ids in result.needs.items():
                snapshot.tables[table] |= {name: self.tables[table].get(name, ABSENT.get(table)) for name in ids}
        assert not result.bugs
        self._keep(result)
        return result

    def advance(self, seconds):
        self.now += ms(seconds)
        return self.send()

    def receipt(self, envelope):
        return self.send(envelope).effects.receipts[0].receipt

    def task(self, task_id="7"):
        return DECODERS["tasks"](self.tables["tasks"][task_id])

    def queue(self, agent):
        return [ping for ping in self.pings.values() if ping["to"] == agent]

    def queues(self):
        """Quiet pings stand in brackets."""
        found = defaultdict(list)
        for ping in self.pings.values():
            found[ping["to"]].append(ping["kind"] if ping["wake"] else f"({ping['kind']})")
        return dict(found)

    def _keep(self, decision):
        effects = decision.effects
        for table, changes in decision.records.items():
            self.tables[table] |= changes
        self.timers |= effects.timers
        self.pings |= {ping_id: json.loads(ping.json) for ping_id, ping in effects.pings.items()}
        for ping in effects.withdrawn:
            self.pings.pop(ping.id, None)
        self._last_id = effects.last_id
