"""Days of a busy swarm on the test clock. Each day has agents of its own, which are never heard of again.

Episodes, their folders, their logs and the channels' senders are the real ones. The trigger and the chat service are
stand-ins.
"""

from collections import Counter
from datetime import timedelta
from itertools import count

from tests.talk import assign, block, mail, move, send
from wakeline.channels.base import Channel
from wakeline.channels.sender import Sender
from wakeline.rules.records import ApprovalRequest, Spent
from wakeline.store import Store, approvals, cards, channels, tokens
from wakeline.store.channels import Connection
from wakeline.testing import TestSwarm
from wakeline.wakes.episode import run_episode
from wakeline.wakes.result import EpisodeResult
from wakeline.wakes.shutdown import Shutdown
from wakeline.wakes.slots import Slots

DAY_MS = 86_400_000

# Redis expires keys, and a channel trims its bell, by the real clock.
_AGE_A_DAY = f"""
for _, key in ipairs(redis.call('KEYS', '*')) do
  local left = redis.call('PTTL', key)
  if left >= 0 then redis.call('PEXPIRE', key, left - {DAY_MS}) end
  if string.find(key, 'channel-bell', 1, true) then redis.call('XTRIM', key, 'MAXLEN', 1) end
end
"""
_SIZE_OF = {b"hash": "HLEN", b"set": "SCARD", b"zset": "ZCARD", b"list": "LLEN", b"stream": "XLEN", b"string": "EXISTS"}


class Scripted:
    digest_chars = 48_000
    answers_for_tasks = True

    def __init__(self, *says, ending="succeeded"):
        self._says, self._ending = says, ending

    def run(self, episode):
        episode.folder.create()
        episode.log.write("prompt", episode.digest_text())
        episode.log.write("stdout", "Working on it.\n" * 100)
        send(episode.swarm, *self._says)
        return EpisodeResult(self._ending, spent=Spent(12_000, {"USD": 0.04}), tasks_worked=episode.tasks_given)


class Phone(Channel):
    def show(self, reader, message):
        return message.name

    def update(self, reader, message_id, text):
        pass

    events = respond = None


class BusySwarm:
    def __init__(self, server, home, agents_a_day):
        self.swarm = TestSwarm(Store.open(server.url, "default"), home=home)
        self.redis, self.operator = server.redis, self.swarm.operator_client()
        self._agents_a_day, self._numbers = agents_a_day, count(1_000_000)
        self._senders = [self._connect("ntfy", {"topic": "A topic"}), self._connect("telegram", {})]  # nobody pairs

    def live_a_day(self):
        ends = self.swarm.now + timedelta(days=1, minutes=10)  # or each retention would end on the very edge of a day
        for _ in range(self._agents_a_day):
            self._live_and_go(f"n{next(self._numbers)}")
        tokens.create(self.swarm.store, "@operator", "A sign-in", 30 * DAY_MS)
        letters = self.operator.dead_letters
        letters.discard([key for key in letters.select() if key.reason != "broadcast"])
        self._wake("@operator")
        self._pass_a_day(ends - self.swarm.now)

    def rest_a_day(self):
        self._pass_a_day(timedelta(days=1))

    def census(self):
        """Return how many things are stored, by kind of key."""
        found = Counter()
        for key in self.redis.scan_iter(count=10_000):
            kind = key.decode().removeprefix(self.swarm.store.keys.prefix).split(":")[0]
            if (size_of := _SIZE_OF.get(self.redis.type(key))) and kind not in ("hour", "counts"):  # of bounded size
                found[kind] += max(self.redis.execute_command(size_of, key), 1)
        return found

    def _live_and_go(self, name):
        agent, operator = f"@{name}", self.operator
        work, after, doomed = (f"{name}-{part}" for part in ("work", "after", "doomed"))
        send(self.swarm, *(assign(task_id, agent) for task_id in (work, after, doomed)))
        self._wake(agent, ending="failed")
        self._wake(
            agent,
            move(agent, "input-required", task={"id": f"{name}-misspoken"}),
            move(agent, "canceled", task={"id": f"{name}-unknown"}),
            mail(agent, "@all", f"News from {name}."),
            mail(agent, "@lead", "HEARTBEAT_OK"),
            mail(agent, "@operator", f"Shall {name} go on?"),
            block(work, agent, "@lead", {"options": ["eu-west", "us-east"]}),
            block(after, agent, blocker={"waitingOn": [work, f"{name}-never-made"]}),
            move(agent, "failed", task={"id": doomed, "blocker": {"summary": "It cannot be done."}}),
        )
        approvals.ask(self.swarm.store, agent, ApprovalRequest(f"ap-{name}", "git push", "/work", name, [work]))
        self._wake("@operator")
        operator.approvals.allow(f"ap-{name}")
        operator.answer(work, option=1)
        operator.agents.pause(agent, 1, kill=True)
        self._wake(agent, *(move(agent, "completed", task={"id": task_id}, body="Done.") for task_id in (work, after)))
        for reader in (agent, "@lead", "@operator"):
            self._wake(reader)
        client = self.swarm.client(agent)
        client.ack(ping.id for ping in client.inbox().pings)

    def _wake(self, agent, *says, ending="succeeded"):
        self.swarm.advance(seconds=30)
        run_episode(self.swarm, agent, Scripted(*says, ending=ending), Shutdown(), Slots())
        self.swarm.advance(seconds=1)
        if agent == "@operator":
            self._tell_phones()

    def _pass_a_day(self, rest_of_it):
        self.swarm.advance(seconds=rest_of_it.total_seconds())
        self._tell_phones()
        self.redis.eval(_AGE_A_DAY, 0)

    def _connect(self, kind, readers):
        connection = Connection(kind, f"{kind}-0123456789", "http://127.0.0.1:1", "address")
        channels.connect(self.swarm.store, connection, readers)
        return Sender(self.swarm.store, Phone(connection), lambda: True)

    def _tell_phones(self):
        for sender in self._senders:
            cards.ring(self.swarm.store, sender._connection, "look")  # so that it does not wait
            sender.step(0)
