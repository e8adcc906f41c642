"""The command trigger. The digest reaches the command through files, never through its arguments or a shell."""

import os
import shutil
import signal
import subprocess
import sysconfig
from dataclasses import replace
from pathlib import Path
from time import monotonic

from pydantic import Field

from wakeline import defaults
from wakeline.client.swarm import redis_url
from wakeline.digests import select
from wakeline.settings import AgentSettings
from wakeline.timestamps import ms, span
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, TriggerSettings
from wakeline.wakes.triggers.process_group import ProcessGroup

_FOLDER_PLACEHOLDER = "{episode_dir}"
_PROMPT_FILE = "digest.txt"
_DIGEST_FILE = "digest.json"
_EXIT_TRY_LATER = 75  # EX_TEMPFAIL in sysexits.h
_GRACE = 2.0  # seconds between SIGTERM and SIGKILL
_CHECK_EVERY = 0.1


class CommandSettings(TriggerSettings):
    """What to run, where, and for how long."""

    command: list[str]
    cwd: Path | None = None
    env: dict[str, str] = Field({}, repr=False)
    timeout: float = defaults.COMMAND_TIMEOUT


class CommandTrigger:
    """Runs a program with the digest on its standard input. Its exit code is the result."""

    digest_chars = select.MOST_CHARS
    answers_for_tasks = True

    def __init__(self, agent: AgentSettings) -> None:
        self._settings = CommandSettings.of(agent)
        self._program = self._settings.command[0]

    def problem(self) -> str | None:
        """Say whether the folder or the program is missing."""
        cwd = self._settings.cwd
        if cwd and not cwd.is_dir():
            return f"Its folder {cwd} does not exist."
        program = self._program
        if cwd and "/" in program:  # a path is relative to the command's folder, and a bare name is found on PATH
            program = str(cwd / program)
        if not shutil.which(program, path=self._search_path()):
            return f"Its command {self._program} is not found or cannot be run."
        return None

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Run the command until it exits or must be stopped. Its process group is dead when this returns."""
        _write_files(episode)
        arguments = [word.replace(_FOLDER_PLACEHOLDER, str(episode.folder)) for word in self._settings.command]
        with ProcessGroup(episode.lease.safe_until) as group, (episode.folder / _PROMPT_FILE).open("rb") as stdin:
            episode.lease.on_renewal = group.extend
            try:
                process = group.start(arguments, self._settings.cwd, self._environment(episode), stdin)
            except OSError as error:
                return EpisodeResult("cannot-start", f"Cannot run {self._program}: {error.strerror}: {error.filename}")
            interruption = self._supervise(episode, group, process)

        # The exit code and the output are final only now that the group has been killed.
        result = interruption or self._result_of_exit(process.returncode)
        return replace(result, exit_code=process.returncode, output=group.output)

    def _supervise(
        self, episode: RunningEpisode, group: ProcessGroup, process: subprocess.Popen[bytes]
    ) -> EpisodeResult | None:
        """Wait until the command exits. If it must be stopped first, return the result that says why."""
        timeout = self._settings.timeout
        deadline = monotonic() + timeout
        while not _exits_within(process, _CHECK_EVERY):
            if episode.lease.lost:
                # No grace: another host may be about to start this agent.
                return EpisodeResult("failed", "Its trigger could not renew the lease.")
            if request := episode.stop_request:
                _ask_to_exit(group, process)
                return EpisodeResult("stopped", request)
            if monotonic() > deadline:
                _ask_to_exit(group, process)
                return EpisodeResult("failed", f"It ran past {span(ms(timeout))}, its timeout.", timed_out=True)
        return None

    def _result_of_exit(self, code: int) -> EpisodeResult:
        if code == 0:
            return EpisodeResult("succeeded")
        if code < 0:
            return EpisodeResult("failed", f"{self._program} was killed by signal {-code}.")
        error = f"{self._program} exited with code {code}."
        if code == _EXIT_TRY_LATER:
            return EpisodeResult("later", error)
        return EpisodeResult("failed", error)

    def _environment(self, episode: RunningEpisode) -> dict[str, str]:
        """Return the host's environment, overridden by the agent's `env`, overridden by Wakeline's own variables."""
        own = {
            "PATH": self._search_path(),
            "WAKELINE_AGENT": episode.digest.agent,
            "WAKELINE_SWARM": episode.swarm.store.keys.swarm,
            "WAKELINE_REDIS_URL": redis_url(episode.swarm.settings),
            "WAKELINE_CONFIG": os.devnull,  # the three above are all that it needs, wherever it runs
            "WAKELINE_DIGEST": str(episode.folder / _DIGEST_FILE),
            "WAKELINE_OUTBOX": str(episode.outbox),
        }
        return dict(os.environ) | self._settings.env | own

    def _search_path(self) -> str:
        """Return the command's PATH, with `wakeline` on it."""
        path = self._settings.env.get("PATH") or os.environ.get("PATH", os.defpath)
        return os.pathsep.join([path, sysconfig.get_path("scripts")])


def _write_files(episode: RunningEpisode) -> None:
    (episode.folder / _PROMPT_FILE).write_text(episode.digest_text(outbox=episode.outbox), encoding="utf-8")
    (episode.folder / _DIGEST_FILE).write_text(episode.digest.model_dump_json(), encoding="utf-8")
    episode.outbox.touch()


def _ask_to_exit(group: ProcessGroup, process: subprocess.Popen[bytes]) -> None:
    group.signal(signal.SIGTERM)
    _exits_within(process, _GRACE)


def _exits_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
