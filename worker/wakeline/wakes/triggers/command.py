"""The command trigger. The digest reaches the command through files, never through its arguments or a shell."""

import os
import subprocess
from dataclasses import replace

from wakeline import episode_mark
from wakeline.client.swarm import redis_url
from wakeline.digests import select
from wakeline.settings import AgentSettings, Settings
from wakeline.wakes.processes.watched import WatchedCommand
from wakeline.wakes.triggers import program
from wakeline.wakes.triggers.base import EpisodeResult, RunningEpisode
from wakeline.wakes.triggers.output import Output, excerpt
from wakeline.wakes.triggers.supervision import Supervisor

_FOLDER_PLACEHOLDER = "{episode_dir}"
_PROMPT_FILE = "digest.txt"
_DIGEST_FILE = "digest.json"
_EXIT_TRY_LATER = 75  # EX_TEMPFAIL in sysexits.h
_CHECK_EVERY = 0.02  # often, so that an outbox is seen between one overwriting and the next


class CommandSettings(program.ProgramSettings):
    command: list[str]


class CommandTrigger:
    """Runs a program with the digest on its standard input. Its exit code is the result."""

    digest_chars = select.MOST_CHARS
    answers_for_tasks = True

    def __init__(self, agent: AgentSettings) -> None:
        self._settings = CommandSettings.of(agent)
        self._program = self._settings.command[0]

    def problem(self, rehearse_as: Settings | None = None) -> str | None:
        """Say whether the folder or the program is missing."""
        return self._settings.problem_with(self._program)

    def run(self, episode: RunningEpisode) -> EpisodeResult:
        """Run the command until it exits or must be stopped. All that it started is dead when this returns."""
        home = episode.swarm.settings.home
        try:
            _write_files(episode)
        except OSError as error:
            return program.cannot_write(error, home)
        return self._settings.naming_a_full_disk(self._run_command(episode), home)

    def _run_command(self, episode: RunningEpisode) -> EpisodeResult:
        workspace, claim, mask = episode.folder.workspace, episode.claim, episode.swarm.settings.mask()
        arguments = [word.replace(_FOLDER_PLACEHOLDER, str(workspace)) for word in self._settings.command]
        with WatchedCommand(episode_mark.of(claim.agent, claim.token), episode.lease) as command:
            try:
                with (workspace / _PROMPT_FILE).open("rb") as stdin:
                    process = command.start(arguments, self._settings.cwd, self._environment(episode), stdin)
            except OSError as error:
                return program.cannot_run(error, self._program)
            stdout = Output("stdout", mask, episode.log).drain(process.stdout)
            stderr = Output("stderr", mask, episode.log).drain(process.stderr)
            interruption = self._supervise(episode, command, process)

        # The exit code, the output and the outbox are final only now that the tree has been killed.
        episode.folder.outbox.watch()
        result = interruption or self._result_of_exit(process.returncode)
        said = stdout.end()
        output = excerpt(said, stderr.end(), succeeded=result.ending == "succeeded")
        return replace(result, exit_code=process.returncode, output=output, final_message=said)

    def _supervise(
        self, episode: RunningEpisode, command: WatchedCommand, process: subprocess.Popen[bytes]
    ) -> EpisodeResult | None:
        """Wait until the command exits. If it must be stopped first, return the result that says why."""
        with Supervisor(episode, command, self._settings.timeout) as supervisor:
            while not _exits_within(process, _CHECK_EVERY):
                episode.folder.outbox.watch()
                if interruption := supervisor.interruption():
                    supervisor.let_it_save()
                    return interruption
        return None

    def _result_of_exit(self, code: int) -> EpisodeResult:
        if code == 0:
            return EpisodeResult("succeeded")
        return EpisodeResult(
            "later" if code == _EXIT_TRY_LATER else "failed", program.how_it_exited(self._program, code)
        )

    def _environment(self, episode: RunningEpisode) -> dict[str, str]:
        settings = episode.swarm.settings
        return self._settings.environment(settings) | {
            "WAKELINE_AGENT": episode.digest.agent,
            "WAKELINE_SWARM": episode.swarm.store.keys.swarm,
            "WAKELINE_REDIS_URL": redis_url(settings),
            "WAKELINE_HOME": str(settings.home),
            "WAKELINE_CWD": str(self._settings.cwd),
            "WAKELINE_CONFIG": os.devnull,  # those above are all that it needs, wherever it runs
            "WAKELINE_HOST_CONFIG": str(settings.config or os.devnull),  # only to know which secrets to mask
            "WAKELINE_DIGEST": str(episode.folder.workspace / _DIGEST_FILE),
            "WAKELINE_OUTBOX": str(episode.folder.outbox.path),
        }


def _write_files(episode: RunningEpisode) -> None:
    folder = episode.folder
    text = episode.digest_text(outbox=folder.outbox.path)
    episode.log.write("prompt", text)
    folder.create()
    (folder.workspace / _PROMPT_FILE).write_text(text, encoding="utf-8")
    (folder.workspace / _DIGEST_FILE).write_text(episode.digest.model_dump_json(), encoding="utf-8")
    folder.outbox.path.touch()


def _exits_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
