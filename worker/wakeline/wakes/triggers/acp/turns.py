"""The prompts of one episode: the digest, and whatever the agent must still be told before it may stop."""

import asyncio
from secrets import token_hex

from wakeline.client.aio import AsyncClient
from wakeline.digests.prompt import quote
from wakeline.errors import WakelineError
from wakeline.rules.tasks.last_words import unreported
from wakeline.store import agents
from wakeline.store import tasks as task_store
from wakeline.text import cite, clip
from wakeline.wakes.triggers.acp import permissions
from wakeline.wakes.triggers.acp.approver import Approver
from wakeline.wakes.triggers.acp.memory import Memory
from wakeline.wakes.triggers.acp.questions import question_of
from wakeline.wakes.triggers.acp.session import Json, Session
from wakeline.wakes.triggers.acp.settings import AcpSettings
from wakeline.wakes.triggers.acp.transcript import Transcript
from wakeline.wakes.triggers.base import RunningEpisode

_MOST_TURNS = 50
_LONGEST_QUOTE = 1_000

_REFUSED = "This was not allowed:\n{deed}\n{reason}Do not try it again. Go on without it, or report a block."
_ASK_TO_REPORT = """\
You have not reported on these tasks:
{tasks}
Report on each now, with transition_task. If you have a question, it reaches nobody until you report it as a block."""
_QUESTION_PASSED_ON = "Your question is with the operator, and the answer will wake you. Do not ask it again.\n"


class Turns:
    """It is the `Listener` of each of its prompts."""

    def __init__(
        self,
        episode: RunningEpisode,
        settings: AcpSettings,
        session: Session,
        memory: Memory,
        transcript: Transcript,
        client: AsyncClient,
    ) -> None:
        self.approver = Approver(episode, memory)
        self.final_message = ""
        self.is_stopping = False
        self._episode = episode
        self._settings = settings
        self._session = session
        self._memory = memory
        self._transcript = transcript
        self._client = client
        self._refusals: list[str] = []  # in the present turn
        self._has_asked_a_question = False

    async def take(self, first_prompt: str) -> None:
        """Prompt until the agent has nothing more to do, or `is_stopping` is set."""
        text, has_asked_to_report = first_prompt, False
        for _ in range(_MOST_TURNS):
            was_cut_short = await self._turn(text, is_reminder=has_asked_to_report)
            if self.is_stopping:
                return
            if self._refusals and was_cut_short:
                text = "\n\n".join(self._refusals)
                continue
            task_ids = [] if has_asked_to_report else await asyncio.to_thread(self._episode.outwait, self._unreported)
            if not task_ids or self.is_stopping:
                return
            text, has_asked_to_report = _ASK_TO_REPORT.format(tasks=quote("\n".join(map(cite, task_ids)))), True
            if self._has_asked_a_question:
                text = _QUESTION_PASSED_ON + text

    def note_update(self, update: Json) -> None:
        self._transcript.note_update(update)

    def note_quota(self, status: Json) -> None:
        self._transcript.quota = status

    async def decide_permission(self, request: Json) -> Json:
        call = self._transcript.note_tool_call(request["toolCall"])
        if permissions.is_wakelines_own(call):
            return permissions.choose(request, "allow_once")

        deed = await asyncio.to_thread(permissions.deed_of, call, self._settings.cwd)
        decision = await self.approver.decide(
            deed,
            is_cancelled=lambda: self._session.is_cancelling,
            on_asked=lambda approval_id: self._transcript.remark(f"waiting for approval {approval_id}"),
        )
        if decision is None:
            return {"outcome": "cancelled"}
        self._transcript.remark("allowed" if decision.is_allowed else "not allowed")
        if decision.is_allowed:
            return permissions.choose(request, "allow_once")

        reason = f"The reason:\n{quote(decision.reason)}\n" if decision.reason else ""
        self._refusals.append(_REFUSED.format(deed=quote(clip(deed.text, _LONGEST_QUOTE)), reason=reason))
        if reason:  # the protocol has no place for one, so the turn is cut short and the next prompt gives it
            await self._session.cancel()
            return {"outcome": "cancelled"}
        return permissions.choose(request, "reject_once")

    async def take_question(self, request: Json) -> Json:
        """It becomes a block like any other, so the turn ends here and the answer wakes the agent."""
        question = question_of(request)
        try:
            task_id = await asyncio.to_thread(self._episode.outwait, self._task_to_block)
            summary = f"{self._episode.agent} has a question."
            await self._client.block(task_id, summary, question.text, options=question.options)
        except WakelineError:  # the model is told that it got no answer, and can report it itself
            return {"action": "decline"}
        self._has_asked_a_question = True
        await self._session.cancel()
        return {"action": "cancel"}

    async def _turn(self, text: str, *, is_reminder: bool) -> bool:
        """Returns whether the turn was cut short."""
        transcript, self._refusals = self._transcript, []
        tools_before = transcript.tools_called
        self._episode.log.write("prompt", text)
        transcript.begin_turn()
        result = await self._session.prompt(text, self)
        transcript.end_turn(result)

        stop_reason, words = result.get("stopReason"), transcript.final_message
        if stop_reason not in ("end_turn", "cancelled"):
            words = f"{words}\n\n(It was cut off: {stop_reason}.)".strip()
        # A model that is asked to report, and does nothing, has said what matters in the turn before.
        only_talked = is_reminder and transcript.tools_called == tools_before
        if words and not (only_talked and self.final_message):
            self.final_message = words
        return stop_reason == "cancelled" or self._session.is_cancelling

    def _unreported(self) -> list[str]:
        episode, store = self._episode, self._episode.swarm.store
        agent, started_at = episode.agent, episode.claim.started_at
        (standing,) = agents.states(store, [agent])
        tasks = task_store.find(store, episode.tasks_given)
        return [task.id for task in unreported(tasks, agent, started_at, standing.facts.woke_others_at)]

    def _task_to_block(self) -> str:
        """A question about no task makes one of its own."""
        return next(iter(self._unreported() or self._memory.tasks_in_hand()), f"question-{token_hex(3)}")
