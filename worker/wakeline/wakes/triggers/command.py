"""The command trigger. The digest reaches the command through files, never through its arguments or a shell."""

import os
import shutil
import subprocess
import sysconfig
from dataclasses import replace
from pathlib import Path
from time import monotonic, sleep

from pydantic import Field

from wakeline import defaults, episode_mark
from wakeline.client.swarm import redis_url
from wakeline.digests import select
from wakeline.disks import full_disk, temporary_folder
from wakeline.masking import is_secret_name
from wakeline.settings import AgentSettings
from wakeline.timestamps import ms, span
from wakeline.wakes.calling_off import CallingOff
from wakeline.wakes.processes.watched import WatchedCommand
from wakeline.wakes.shutdown import SHORT_GRACE
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode, TriggerSettings
from wakeline.wakes.triggers.output import Output, last_words

_FOLDER_PLACEHOLDER = "{episode_dir}"
_PROMPT_FILE = "digest.txt"
_DIGEST_FILE = "digest.json"
_EXIT_TRY_LATER = 75  # EX_TEMPFAIL in sysexits.h
_CHECK_EVERY = 0.02  # often, so that an outbox is seen between one overwriting and the next
_LONGEST_CHECK = 1.0  # a longer one means that this process was frozen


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
        """Run the command until it exits or must be stopped. All that it started is dead when this returns."""
        home = episode.swarm.settings.home
        try:
            _write_files(episode)
        except OSError as error:
            cause = full_disk(home) or f"Cannot write in {home}: {error.strerror}. Set `home` to another folder."
            return EpisodeResult("cannot-start", cause)

        result = self._run_command(episode)
        if result.ending == "failed" and (disk := full_disk(self._settings.cwd, temporary_folder(), home)):
            return replace(result, error=f"{result.error} {disk}")
        return result

    def _run_command(self, episode: RunningEpisode) -> EpisodeResult:
        workspace, claim, mask = episode.folder.workspace, episode.claim, episode.swarm.settings.mask()
        arguments = [word.replace(_FOLDER_PLACEHOLDER, str(workspace)) for word in self._settings.command]
        with WatchedCommand(episode_mark.of(claim.agent, claim.token), episode.lease) as command:
            try:
                with (workspace / _PROMPT_FILE).open("rb") as stdin:
                    process = command.start(arguments, self._settings.cwd, self._environment(episode), stdin)
            except OSError as error:
                return EpisodeResult("cannot-start", f"Cannot run {self._program}: {error.strerror}: {error.filename}")
            assert process.stdout and process.stderr
            stdout = Output("stdout", process.stdout, mask, episode.log)
            stderr = Output("stderr", process.stderr, mask, episode.log)
            interruption = self._supervise(episode, command, process)
            if interruption:
                _let_it_save(episode, command)

        # The exit code, the output and the outbox are final only now that the tree has been killed.
        episode.folder.outbox.watch()
        result = interruption or self._result_of_exit(process.returncode)
        output = last_words(stdout, stderr, succeeded=result.ending == "succeeded")
        return replace(result, exit_code=process.returncode, output=output)

    def _supervise(
        self, episode: RunningEpisode, command: WatchedCommand, process: subprocess.Popen[bytes]
    ) -> EpisodeResult | None:
        """Wait until the command exits. If it must be stopped first, return the result that says why."""
        timeout, has_run, checked_at = self._settings.timeout, 0.0, monotonic()
        with CallingOff(episode.swarm, episode.claim, episode.digest) as calling_off:
            while not _exits_within(process, _CHECK_EVERY):
                episode.folder.outbox.watch()
                if episode.lease.lost:
                    return EpisodeResult("failed", "Its lease ran out, and a later episode has started.")
                if not command.is_watched:  # nothing would suspend it, or let it go on
                    return EpisodeResult("failed", "Its watchdog process died.")
                if request := episode.stop_request or calling_off.reason:
                    return EpisodeResult("stopped", request)
                if not episode.lease.in_doubt:  # otherwise it is suspended
                    has_run += min(monotonic() - checked_at, _LONGEST_CHECK)
                checked_at = monotonic()
                if has_run > timeout:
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
        settings = episode.swarm.settings
        secrets = set(settings.secrets())
        inherited = {
            name: value
            for name, value in os.environ.items()
            if value not in secrets and not (name.startswith("WAKELINE_") and is_secret_name(name))
        }
        own = {
            "PATH": self._search_path(),
            "WAKELINE_AGENT": episode.digest.agent,
            "WAKELINE_SWARM": episode.swarm.store.keys.swarm,
            "WAKELINE_REDIS_URL": redis_url(settings),
            "WAKELINE_HOME": str(settings.home),
            "WAKELINE_CWD": str(self._settings.cwd or Path.cwd()),
            "WAKELINE_CONFIG": os.devnull,  # those above are all that it needs, wherever it runs
            "WAKELINE_HOST_CONFIG": str(settings.config or os.devnull),  # only to know which secrets to mask
            "WAKELINE_DIGEST": str(episode.folder.workspace / _DIGEST_FILE),
            "WAKELINE_OUTBOX": str(episode.folder.outbox.path),
        }
        return inherited | self._settings.env | own

    def _search_path(self) -> str:
        """Return the command's PATH, with `wakeline` on it."""
        path = self._settings.env.get("PATH") or os.environ.get("PATH", os.defpath)
        return os.pathsep.join([path, sysconfig.get_path("scripts")])


def _write_files(episode: RunningEpisode) -> None:
    folder = episode.folder
    text = episode.digest_text(outbox=folder.outbox.path)
    episode.log.write("prompt", text)
    folder.create()
    (folder.workspace / _PROMPT_FILE).write_text(text, encoding="utf-8")
    (folder.workspace / _DIGEST_FILE).write_text(episode.digest.model_dump_json(), encoding="utf-8")
    folder.outbox.path.touch()


def _let_it_save(episode: RunningEpisode, command: WatchedCommand) -> None:
    """Send SIGTERM, and wait for the whole tree: the command itself may be only a wrapper around the agent."""
    shutdown, lease = episode.shutdown, episode.lease
    kill_at = monotonic() + SHORT_GRACE
    if not lease.lost:  # or it must not run for another instant
        command.tree.ask_to_exit()
    while not lease.lost and command.tree.members():
        if monotonic() > (shutdown.kill_at if shutdown.is_stopping else kill_at):
            return
        episode.folder.outbox.watch()
        sleep(0.1)


def _exits_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
