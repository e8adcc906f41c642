"""One episode of a coding agent.

    start     its program, under a watchdog, and a socket that serves it Wakeline's tools    tools.py
    resume    its conversation, or begin one and tell it of its open tasks                   memory.py
    prompt    it with the digest, and once more if it stops without a report                 turns.py
    ask       the operator whenever it wants permission, and wait a while                    approver.py
    stop      it: `session/cancel` if it is at work, then SIGTERM, then SIGKILL

If an approval takes long, the episode ends well and the approval stays open. Settling it wakes the agent, which makes
the same call again and finds it allowed.
"""

import asyncio
import subprocess
from contextlib import ExitStack, suppress
from dataclasses import replace

from acp import RequestError

from wakeline import coding_agents, episode_mark
from wakeline.digests import prompt
from wakeline.errors import Unreachable, UsageError
from wakeline.text import printable
from wakeline.wakes.processes.watched import WatchedCommand
from wakeline.wakes.triggers import program
from wakeline.wakes.triggers.acp import errors, tools
from wakeline.wakes.triggers.acp.memory import Memory
from wakeline.wakes.triggers.acp.session import Json, Session, connected
from wakeline.wakes.triggers.acp.settings import AcpSettings
from wakeline.wakes.triggers.acp.transcript import Transcript
from wakeline.wakes.triggers.acp.turns import Turns
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode
from wakeline.wakes.triggers.output import LONGEST_FINAL_MESSAGE, Output, excerpt
from wakeline.wakes.triggers.supervision import Supervisor

_CHECK_EVERY = 0.05
_LONGEST_GREETING = 120  # a program that does not speak the protocol may just wait for input


def run(episode: RunningEpisode, settings: AcpSettings) -> EpisodeResult:
    with ExitStack() as stack:
        coding = _CodingEpisode(episode, settings)
        try:
            episode.folder.create()
            server = stack.enter_context(tools.serving(coding.client))
        except OSError as error:
            return program.cannot_write(error, episode.swarm.settings.home)
        return coding.run(server)


class _CodingEpisode:
    def __init__(self, episode: RunningEpisode, settings: AcpSettings) -> None:
        self.client = tools.client_for(episode)
        self._episode = episode
        self._settings = settings
        self._mask = episode.swarm.settings.mask()
        self._stdout = Output("stdout", self._mask, episode.log)
        self._transcript = Transcript(self._stdout)
        self._memory = Memory(episode)
        self._has_saved_already = False

    def run(self, server: Json) -> EpisodeResult:
        episode, settings, claim = self._episode, self._settings, self._episode.claim
        with WatchedCommand(episode_mark.of(claim.agent, claim.token), episode.lease) as command:
            try:
                environment = settings.environment(episode.swarm.settings)
                process = command.start(settings.acp, settings.cwd, environment, subprocess.PIPE)
            except OSError as error:
                return program.cannot_run(error, settings.acp[0])
            stderr = Output("stderr", self._mask, episode.log).drain(process.stderr)
            with Supervisor(episode, command, settings.timeout) as supervisor:
                result = asyncio.run(self._converse(process, supervisor, server))
                has_died = result is None or process.poll() not in (None, 0)
                has_saved = (self._has_saved_already or supervisor.let_it_save()) and not has_died

        self._stdout.end_line()
        if result is None:
            result = EpisodeResult("failed", program.how_it_exited(settings.acp[0], process.returncode))
        if result.ending in ("failed", "cannot-start"):
            complaints = "" if result.timed_out else stderr.end()  # a program that hangs has only logged its start
            result = replace(result, output=excerpt(self._stdout.end(), complaints, succeeded=False))
        return self._with_cost(replace(result, error=self._mask.text(result.error)), has_saved=has_saved)

    async def _converse(
        self, process: subprocess.Popen[bytes], supervisor: Supervisor, server: Json
    ) -> EpisodeResult | None:
        """Return None if the program exits before it has finished."""
        async with connected(process) as session:
            turns = Turns(self._episode, self._settings, session, self._memory, self._transcript, self.client)
            work = asyncio.create_task(self._work(session, turns, server))
            while not await _ends_soon(work):
                if process.poll() is not None and not await _ends_soon(work):  # a child may hold its output open
                    work.cancel()
                    return None
                if interruption := self._interruption(turns, supervisor):
                    turns.is_stopping = True
                    would_forget = session.agent_name in coding_agents.FORGET_A_CANCELLED_TURN
                    if self._transcript.is_using_a_tool or not would_forget:
                        await session.cancel()  # killing it would leave its shell commands half done
                    while session.is_cancelling and supervisor.has_grace() and not await _ends_soon(work):
                        pass
                    work.cancel()
                    return interruption
            self._has_saved_already = session.agent_name in coding_agents.LINGER_AFTER_A_SIGNAL
            if (result := work.result()) is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)  # for its own exit code
            return result

    def _interruption(self, turns: Turns, supervisor: Supervisor) -> EpisodeResult | None:
        if awaited := turns.approver.overdue():
            note = f"It ended to wait for approval {', '.join(awaited)}."
            return EpisodeResult("succeeded", note, awaits_approval=True)
        turns.approver.keep_slot()
        return supervisor.interruption(is_waiting=turns.approver.is_waiting)

    async def _work(self, session: Session, turns: Turns, server: Json) -> EpisodeResult | None:
        try:
            recap = await self._open(session, server)
            await turns.take(recap + prompt.render(self._episode.digest, by_tools=True))
        except ConnectionError:
            return None
        except UsageError as error:
            return EpisodeResult("cannot-start", str(error))
        except RequestError as error:
            resets_at = errors.reset_time(error, self._transcript.quota)
            return EpisodeResult(errors.ending_of(error), errors.text_of(error), limit_resets_at=resets_at)
        words = printable(self._mask.text(turns.final_message)).encode(errors="replace").decode()
        words = words[-LONGEST_FINAL_MESSAGE:]
        return EpisodeResult("succeeded", output=excerpt(words, "", succeeded=True), final_message=words)

    async def _open(self, session: Session, server: Json) -> str:
        """Return what a new conversation must be told first."""
        earlier_id = await asyncio.to_thread(self._memory.session_to_resume)
        try:
            is_resumed = await asyncio.wait_for(
                session.open(self._settings.cwd, [server], earlier_id), _LONGEST_GREETING
            )
        except TimeoutError:
            raise UsageError(f"{self._settings.acp[0]} opened no session; does it speak ACP?") from None
        await session.set_mode(self._settings.mode)
        if earlier_id and not is_resumed:
            self._transcript.remark("the conversation could not be resumed, so this is a new one")
        return await asyncio.to_thread(lambda: self._memory.begin(session.id, is_resumed=is_resumed))

    def _with_cost(self, result: EpisodeResult, *, has_saved: bool) -> EpisodeResult:
        conversation = self._memory.conversation
        spent = self._transcript.spent(conversation.money_so_far)
        if has_saved and result.ending != "cannot-start":  # an agent that is killed forgets what it has added up
            conversation.money_so_far |= self._transcript.money_so_far
        with suppress(Unreachable):  # the host is stopping, and the result matters more
            self._memory.save()
        return replace(result, spent=spent, tasks_worked=self._memory.tasks_worked)


async def _ends_soon(work: asyncio.Task[EpisodeResult | None]) -> bool:
    done, _ = await asyncio.wait([work], timeout=_CHECK_EVERY)
    return bool(done)
