"""Brings an agent's request for permission to the operator, and waits for the verdict."""

import asyncio
from collections.abc import Callable
from secrets import token_hex
from time import monotonic
from typing import NamedTuple

from msgspec.structs import replace

from wakeline.errors import WakelineError
from wakeline.rules.records import APPROVAL_PREFIX, Approval, ApprovalRequest
from wakeline.store import agents, approvals, queues
from wakeline.wakes.record import operators_mail
from wakeline.wakes.triggers.acp.memory import Memory
from wakeline.wakes.triggers.acp.permissions import Deed
from wakeline.wakes.triggers.base import RunningEpisode

LONGEST_TEXT = 100_000
MOST_OPEN = 20
_LOOK_EVERY = 0.1


class Decision(NamedTuple):
    is_allowed: bool
    reason: str = ""  # of a refusal


class Approver:
    """Nothing is allowed but by the operator's word for an identical deed, and each word is used once."""

    def __init__(self, episode: RunningEpisode, memory: Memory) -> None:
        self._episode = episode
        self._store = episode.swarm.store
        self._memory = memory
        self._in_digest = {ping.id for ping in episode.digest.pings}
        self._awaited: dict[str, float] = {}  # since when, by id
        self._awaiting_slot = 0
        self._operator_has_written = False  # which only the next episode can be told

    @property
    def is_waiting(self) -> bool:
        return bool(self._awaited or self._awaiting_slot)

    def overdue(self) -> list[str]:
        """Return the approvals that the episode waits for, if it should wait no longer."""
        episode = self._episode
        must_end = episode.shutdown.is_draining or episode.lease.kill_requested or self._operator_has_written
        patience = 0 if must_end else episode.swarm.settings.timing.approval_wait
        return list(self._awaited) if any(monotonic() - since >= patience for since in self._awaited.values()) else []

    def keep_slot(self) -> None:
        """An agent may take a request back, and go on working."""
        if not self.is_waiting:
            self._episode.slots.take(self._episode.claim.agent, 0)

    async def decide(
        self, deed: Deed, is_cancelled: Callable[[], bool], on_asked: Callable[[str], None]
    ) -> Decision | None:
        """Return None if the turn was cancelled first. The approval then stays open."""
        if deed.fingerprint in self._memory.conversation.allowed:
            return Decision(is_allowed=True)
        if len(deed.text) > LONGEST_TEXT:
            return Decision(False, f"It is over {LONGEST_TEXT:,} characters, too long to review. Do it in parts.")
        request = self._request(deed)
        while not is_cancelled():
            try:
                return await self._ask_and_wait(request, is_cancelled, on_asked)
            except WakelineError:  # Redis is away
                await asyncio.sleep(_LOOK_EVERY)
        return None

    async def _ask_and_wait(
        self, request: ApprovalRequest, is_cancelled: Callable[[], bool], on_asked: Callable[[str], None]
    ) -> Decision | None:
        known = await asyncio.to_thread(self._known)
        approval = next((each for each in known if self._covers(each, request)), None)
        if approval is None and sum(each.verdict is None for each in known) >= MOST_OPEN:
            return Decision(False, f"{MOST_OPEN} approvals are open already. Stop, and you will be woken.")
        if approval is None or approval.verdict is None:
            if approval:  # asking under its id only adds this episode's work to it
                request = replace(request, id=approval.request.id)
            await asyncio.to_thread(self._ask, request)
            on_asked(request.id)
            approval = await self._verdict_on(request.id, is_cancelled)
        if approval is None or not await self._regain_slot(is_cancelled):
            return None
        return await self._use(approval)

    async def _verdict_on(self, approval_id: str, is_cancelled: Callable[[], bool]) -> Approval | None:
        self._awaited[approval_id] = monotonic()
        self._episode.slots.give_back(self._episode.claim.agent)
        try:
            while not is_cancelled():
                await asyncio.sleep(_LOOK_EVERY)
                for approval in await asyncio.to_thread(self._known):
                    if approval.request.id == approval_id and approval.verdict:
                        return approval
                self._operator_has_written = await asyncio.to_thread(self._has_operators_mail)
            return None
        finally:
            del self._awaited[approval_id]

    async def _regain_slot(self, is_cancelled: Callable[[], bool]) -> bool:
        self._awaiting_slot += 1
        try:
            while not is_cancelled():
                if await asyncio.to_thread(self._episode.slots.take, self._episode.claim.agent, _LOOK_EVERY):
                    return True
            return False
        finally:
            self._awaiting_slot -= 1

    async def _use(self, approval: Approval) -> Decision:
        if approval.verdict == "withdrawn":
            return Decision(False, "The task that it was for has ended, or has gone to another agent.")
        self._memory.note_used(approval)
        await asyncio.to_thread(self._memory.save)  # first, or a crash would let it be used again
        if approval.answer_id and approval.answer_id not in self._in_digest:  # it has no more need of a wake
            await asyncio.to_thread(self._episode.outwait, lambda: self._acknowledge(approval))
        return Decision(approval.verdict != "denied", approval.reason)

    def _covers(self, approval: Approval, request: ApprovalRequest) -> bool:
        """Whether an approval that exists is for this deed, and is still there to be waited for or used."""
        approval_id = approval.request.id
        if approval.request.fingerprint != request.fingerprint or approval_id in self._awaited:
            return False
        if approval.verdict is None:
            return True
        is_for_this_episode = (
            approval.answer_id in self._in_digest or approval.settled_at >= self._episode.claim.started_at
        )
        is_unused = approval.answer_id is not None and approval_id not in self._memory.conversation.approvals_used
        return is_for_this_episode and is_unused

    def _request(self, deed: Deed) -> ApprovalRequest:
        text = self._episode.swarm.settings.mask().command(deed.text).encode(errors="backslashreplace").decode()
        return ApprovalRequest(APPROVAL_PREFIX + token_hex(4), text, deed.folder, deed.fingerprint, [])

    def _ask(self, request: ApprovalRequest) -> None:
        episode = self._episode
        whole = replace(
            request,
            task_ids=self._memory.tasks_in_hand(),
            tasks_given=episode.tasks_given,
            operators_mail=operators_mail(episode.digest, episode.swarm.operator),
        )
        approvals.ask(self._store, episode.agent, whole)

    def _known(self) -> list[Approval]:
        return approvals.of_agent(self._store, self._episode.agent)

    def _has_operators_mail(self) -> bool:
        agent = self._episode.agent
        (standing,) = agents.states(self._store, [agent])
        if standing.facts.operator_mail_at <= self._episode.claim.started_at:
            return False
        new = (head for head in queues.heads(self._store, agent) if head.id not in self._in_digest)
        return any(head.kind == "message" for head in new)  # and not just a verdict

    def _acknowledge(self, approval: Approval) -> None:
        queues.acknowledge(self._store, self._episode.agent, [approval.answer_id or ""])
