"""The names of one swarm's keys. The scripts in lua/ derive the ones that they need from `meta`."""

from wakeline.rules.inputs import RecordTable

FORMAT = 1

# Each record of these tables has a key of its own, so that Redis expires it. Every other table is one hash.
_EXPIRING: dict[RecordTable, str] = {"receipts": "receipt:", "replies_owed": "reply-owed:", "said_before": "said:"}
_HASHES: dict[RecordTable, str] = {
    "tasks": "tasks",
    "history": "history",
    "dependants": "dependants",
    "deadlocks": "deadlocks",
    "message_tasks": "message-tasks",
    "refusal_times": "told",
    "open_refusals": "unmended",
    "pacing": "pacing",
    "storm": "storm",
    "strangers": "strangers",
    "approvals": "approvals",
}


class Keys:
    def __init__(self, swarm: str) -> None:
        self.swarm = swarm
        prefix = self.prefix = f"wakeline:{{{swarm}}}:"
        self.meta = prefix + "meta"
        self.intake = prefix + "intake"
        self.dead = prefix + "dead"
        self.faults = prefix + "dead-index:faults"
        self.spam = prefix + "dead-index:spam"
        self.distress = prefix + "distress"
        self.waiting = prefix + "waiting"
        self.open = prefix + "open"
        self.setbacks = prefix + "setbacks"
        self.mailbox = prefix + "mailbox"
        self.timers = prefix + "timers"
        self.wake_by = prefix + "wake-by"
        self.settled_at = prefix + "settled-at"
        self.quiet_until = prefix + "quiet-until"
        self.last_used = prefix + "last-used"
        self.tickets = prefix + "tickets"
        self.paused = prefix + "paused"
        self.progress = prefix + "progress"
        self.operator_mail = prefix + "operator-mail"
        self.work = prefix + "work"
        self.words = prefix + "words"
        self.woke_others = prefix + "woke-others"
        self.told_operator = prefix + "told-operator"
        self.conversations = prefix + "conversations"
        self.limited = prefix + "limited"
        self.distress_repeats = prefix + "distress-repeats"
        self.troubled = prefix + "troubled"
        self.agents = prefix + "agents"
        self.heard = prefix + "heard"
        self.counts = prefix + "counts"
        self.tokens = prefix + "tokens"
        self.set_aside = prefix + "set-aside"
        self.logs = prefix + "logs"
        self.operator_logs = prefix + "operator-logs"
        self.log_sizes = prefix + "log-sizes"
        self.processes = prefix + "processes"
        self.channels = prefix + "channels"
        self.channel_host = prefix + "channel-host"
        self.followed = prefix + "remote-followed"
        self.merging = prefix + "merging"
        self.wake_prefix = prefix + "wake:"
        self.expiring: dict[str, str] = {table: prefix + start for table, start in _EXPIRING.items()}  # the prefixes

    def table(self, name: RecordTable) -> str:
        return self.prefix + _HASHES[name]

    def wake(self, agent: str) -> str:
        return self.wake_prefix + agent

    def lease(self, agent: str) -> str:
        return f"{self.prefix}lease:{agent}"

    def lease_moved(self, token: str) -> str:
        return f"{self.prefix}lease-moved:{token}"

    def episodes(self, agent: str) -> str:
        return f"{self.prefix}episodes:{agent}"

    def log(self, episode_id: str) -> str:
        return f"{self.prefix}log:{episode_id}"

    def channel(self, part: str, connection_id: str) -> str:
        return f"{self.prefix}channel-{part}:{connection_id[:8]}"  # the whole id is a secret

    def remote(self, part: str, agent: str, name: str) -> str:
        return f"{self.prefix}remote-{part}:{agent} {name}"

    def sends(self, agent: str) -> str:
        return f"{self.prefix}remote-sends:{agent}"

    def reply(self, token: str) -> str:
        return f"{self.prefix}reply:{token}"

    def hour(self, number: int) -> str:
        return f"{self.prefix}hour:{number}"

    def rq_queue(self, agent: str) -> str:
        return f"wakeline-{self.swarm}-{agent.removeprefix('@')}"

    def by_agent(self) -> tuple[str, ...]:
        """The hashes with a field for each agent that would hold as well under another name."""
        times = (self.paused, self.progress, self.work, self.woke_others, self.told_operator)
        return (*times, self.words, self.operator_mail, self.conversations, self.table("approvals"))

    def fixed_types(self) -> dict[str, str]:
        """The type of each key whose name does not depend on data."""
        by_type = {
            "stream": (self.intake, self.dead, self.distress, self.mailbox),
            "zset": (
                self.faults,
                self.spam,
                self.waiting,
                self.open,
                self.setbacks,
                self.timers,
                self.wake_by,
                self.settled_at,
                self.limited,
                self.last_used,
                self.logs,
                self.operator_logs,
            ),
            "set": (self.agents, self.heard, self.troubled, self.followed),
            "hash": (
                *(
                    self.work,
                    self.words,
                    self.woke_others,
                    self.told_operator,
                    self.conversations,
                    self.distress_repeats,
                    self.tickets,
                    self.quiet_until,
                    self.paused,
                    self.progress,
                    self.operator_mail,
                    self.counts,
                ),
                *(self.tokens, self.log_sizes, self.processes, self.channels, *map(self.table, _HASHES)),
            ),
        }
        return {key: kind for kind, keys in by_type.items() for key in keys}
