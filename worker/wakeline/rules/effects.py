"""Everything that a batch does besides changing records.

Rules call the verbs, in any order. The store reads the attributes, and commits them all at once or not at all.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from wakeline.rules import records
from wakeline.rules.inputs import Control, Entry
from wakeline.rules.outgoing import DISTRESS_KINDS, Outgoing
from wakeline.rules.records import Distress, Episode, LetterKey, PingRef, StoredReceipt
from wakeline.timestamps import StreamId, Timestamp


class IssuedReceipt(Struct, gc=False):
    message_id: str
    receipt: StoredReceipt
    reply: str | None  # the token under which the sender waits for it
    is_replay: bool


class NewPing(Struct, gc=False):
    agent: str
    json: bytes


class DeadLetter(Struct, gc=False):
    key: LetterKey
    detail: str
    entry: Entry
    raw: bytes
    flat: bool
    is_spam: bool  # spam ages out


class EndedEpisode(NamedTuple):
    agent: str
    episode: Episode
    is_given_up: bool = False  # its lease ran out with no result


class Effects:
    def __init__(self, now: Timestamp, last_id: StreamId) -> None:
        self._id_time, self._id_sequence = max(last_id, StreamId(now, 0))
        self._id_prefix = f"{self._id_time}-"
        self.size = 0  # bytes of pings and dead letters so far

        self.consumed: list[Entry] = []
        self.receipts: list[IssuedReceipt] = []
        self.senders: set[str] = set()

        self.pings: dict[str, NewPing] = {}  # by id, in the order of their ids
        self.withdrawn: list[PingRef] = []  # written by earlier batches
        self.added_to_queue: defaultdict[str, int] = defaultdict(int)
        self.wake_now: set[str] = set()
        self.wake_after_lull: set[str] = set()
        self.given_work: set[str] = set()
        self.given_distress: set[str] = set()
        self.operator_mail: dict[str, str] = {}  # each agent's latest waking ping from the operator

        self.dead_letters: list[DeadLetter] = []
        self.removed_letters: set[LetterKey] = set()
        self.distress: dict[str, Distress | None] = {}  # in these dicts, None removes
        self.repeated_distress: Counter[str] = Counter()
        self.setbacks: dict[str, Timestamp | None] = {}
        self.mailbox: dict[str, bytes | None] = {}  # pings by id

        self.timers: dict[str, Timestamp | None] = {}  # by task
        self.spam_swept = False
        self.next_sweep: Timestamp | None = None

        self.next_looks: dict[str, Timestamp | None] = {}
        self.tickets: dict[str, int | None] = {}  # the attempt that an agent may start
        self.progress: dict[str, Timestamp] = {}
        self.words: dict[str, str] = {}
        self.woke_others: dict[str, Timestamp] = {}
        self.told_operator: dict[str, Timestamp] = {}
        self.limited: dict[str, Timestamp] = {}
        self.ended: list[EndedEpisode] = []
        self.revived: list[str] = []

        self.last_used: dict[str, Timestamp | None] = {}
        self.forgotten: list[str] = []

        self.failures_told: list[int] = []  # the numbers of failed writes

    def new_id(self) -> str:
        """Return a stream id above all earlier ones.

        The worker picks the ids, not Redis, so that a record can name a ping that is not written yet.
        """
        self._id_sequence += 1
        return self._id_prefix + str(self._id_sequence)

    @property
    def last_id(self) -> StreamId:
        return StreamId(self._id_time, self._id_sequence)

    # Intake

    def consume(self, entry: Entry) -> None:
        """Take an entry off intake."""
        self.consumed.append(entry)

    def issue_receipt(self, message_id: str, receipt: StoredReceipt, control: Control) -> None:
        """Count a message's outcome, and hand it to a sender who waits."""
        self.receipts.append(IssuedReceipt(message_id, receipt, control.reply, control.replay is not None))
        self.senders.add(receipt.sender)

    # Wake queues

    def ping(self, agent: str, content: Outgoing, *, wake: bool) -> PingRef:
        """Put a ping on an agent's queue. A waking one also makes the agent due."""
        content.to, content.wake = agent, wake
        ping_id, encoded = self.new_id(), records.encode(content)
        self.pings[ping_id] = NewPing(agent, encoded)
        self.size += len(encoded)
        self.added_to_queue[agent] += 1
        if wake:
            if content.priority == "high" or content.kind == "resumed":
                self.wake_now.add(agent)
            else:
                self.wake_after_lull.add(agent)
            if content.kind not in ("message", "refused"):
                self.given_work.add(agent)
            if content.priority == "high" and content.kind in DISTRESS_KINDS:
                self.note_distress(agent)
        return PingRef(agent, ping_id)

    def note_distress(self, agent: str) -> None:
        """Say that one of the agent's new waking pings is distress."""
        self.given_distress.add(agent)

    def note_operator_mail(self, ping: PingRef) -> None:
        """Let a waking ping from the operator get its agent past the limits."""
        self.operator_mail[ping.agent] = ping.id

    def withdraw(self, pings: Iterable[PingRef]) -> None:
        """Take pings off their queues, if they are still there. One from this very batch is never written."""
        for ping in pings:
            if self.pings.pop(ping.id, None):
                self.added_to_queue[ping.agent] -= 1
            else:
                self.withdrawn.append(ping)

    # What the operator can list

    def dead_letter(self, letter: DeadLetter) -> None:
        self.dead_letters.append(letter)
        self.size += len(letter.raw)

    def remove_dead_letter(self, key: LetterKey) -> None:
        self.removed_letters.add(key)

    def list_distress(self, letter_id: str, distress: Distress) -> None:
        self.distress[letter_id] = distress

    def count_distress_again(self, letter_id: str) -> None:
        self.repeated_distress[letter_id] += 1

    def unlist_distress(self, letter_id: str) -> None:
        self.distress[letter_id] = None

    def list_setback(self, task_id: str, at: Timestamp) -> None:
        self.setbacks[task_id] = at

    def unlist_setback(self, task_id: str) -> None:
        self.setbacks[task_id] = None

    def keep_in_mailbox(self, ping: PingRef) -> None:
        """Copy one of this batch's pings to where it outlasts the operator's notification."""
        self.mailbox[ping.id] = self.pings[ping.id].json

    def take_from_mailbox(self, ping_id: str) -> None:
        self.mailbox[ping_id] = None

    # Time

    def set_timer(self, task_id: str, due: Timestamp | None) -> None:
        self.timers[task_id] = due

    def sweep_spam_again(self, at: Timestamp | None) -> None:
        self.spam_swept, self.next_sweep = True, at

    def keep_for_now(self, name: str, at: Timestamp) -> None:
        """Count an agent or an open refusal as used."""
        self.last_used[name] = at

    def stop_reviewing(self, name: str) -> None:
        """Until it is next used."""
        self.last_used[name] = None

    def forget(self, agent: str) -> None:
        """Delete all that is stored under a name, apart from its records."""
        self.last_used[agent] = None
        self.forgotten.append(agent)

    # Episodes

    def look_again(self, agent: str, at: Timestamp | None) -> None:
        """Say when the agent is next due. With None, only a new waking ping makes it so."""
        self.next_looks[agent] = at

    def grant_ticket(self, agent: str, attempt: int) -> None:
        """Let one episode start."""
        self.tickets[agent] = attempt

    def revoke_ticket(self, agent: str) -> None:
        self.tickets[agent] = None

    def note_progress(self, agent: str, at: Timestamp) -> None:
        self.progress[agent] = at

    def note_words(self, agent: str, words_hash: str) -> None:
        self.words[agent] = words_hash

    def note_woke_others(self, agent: str, at: Timestamp) -> None:
        self.woke_others[agent] = at

    def note_told_operator(self, agent: str, at: Timestamp) -> None:
        self.told_operator[agent] = at

    def note_limited(self, agent: str, until: Timestamp) -> None:
        """Index who may be held, so that receipts need ask about nobody else."""
        self.limited[agent] = until

    def free_lease(self, agent: str, episode: Episode) -> None:
        """Record an episode, and let the agent have another."""
        self.ended.append(EndedEpisode(agent, episode))

    def give_up_lease(self, agent: str, episode: Episode) -> None:
        """Like `free_lease`, but the episode's host may renew the lease until another episode claims it."""
        self.ended.append(EndedEpisode(agent, episode, is_given_up=True))

    def revive_lease(self, agent: str) -> None:
        """Undo `give_up_lease`."""
        self.revived.append(agent)
