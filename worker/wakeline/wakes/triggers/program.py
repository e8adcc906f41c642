"""What the triggers that run a program on this host share: finding it, and its environment."""

import os
import shutil
import sysconfig
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from wakeline import defaults
from wakeline.disks import full_disk, temporary_folder
from wakeline.masking import is_secret_name
from wakeline.settings import Settings
from wakeline.wakes.triggers.base import EpisodeResult, TriggerSettings


class ProgramSettings(TriggerSettings):
    """Where a program runs, and for how long."""

    cwd: Path = Field(default_factory=Path.cwd)
    env: dict[str, str] = Field({}, repr=False)
    timeout: float = defaults.COMMAND_TIMEOUT

    def problem_with(self, program: str) -> str | None:
        """Say whether the folder or the program is missing."""
        if not self.cwd.is_dir():
            return f"Its folder {self.cwd} does not exist."
        # A path is relative to the program's folder, and a bare name is found on PATH.
        if not shutil.which(self.cwd / program if "/" in program else program, path=self._search_path()):
            return f"Its command {program} is not found or cannot be run."
        return None

    def environment(self, host: Settings) -> dict[str, str]:
        """Return the host's environment without Wakeline's own secrets, overridden by the agent's `env`."""
        secrets = set(host.secrets())
        inherited = {name: value for name, value in os.environ.items() if value not in secrets and not _is_ours(name)}
        return inherited | self.env | {"PATH": self._search_path()}

    def naming_a_full_disk(self, result: EpisodeResult, home: Path) -> EpisodeResult:
        if result.ending == "failed" and (disk := full_disk(self.cwd, temporary_folder(), home)):
            return replace(result, error=f"{result.error} {disk}")
        return result

    def _search_path(self) -> str:
        """Return the program's PATH, with `wakeline` on it."""
        path = self.env.get("PATH") or os.environ.get("PATH", os.defpath)
        return os.pathsep.join([path, sysconfig.get_path("scripts")])


def _is_ours(variable: str) -> bool:
    return variable == "WAKELINE_REDIS_URL" or (variable.startswith("WAKELINE_") and is_secret_name(variable))


def cannot_write(error: OSError, home: Path) -> EpisodeResult:
    cause = full_disk(home, temporary_folder()) or f"Cannot write {error.filename or home}: {error.strerror}."
    return EpisodeResult("cannot-start", cause)


def cannot_run(error: OSError, program: str) -> EpisodeResult:
    return EpisodeResult("cannot-start", f"Cannot run {program}: {error.strerror}: {error.filename}")


def how_it_exited(program: str, code: int) -> str:
    if code < 0:
        return f"{program} was killed by signal {-code}."
    return f"{program} exited with code {code}."
