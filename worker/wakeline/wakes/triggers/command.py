"""The command trigger. The digest reaches it through files, never through its arguments."""

import os
import signal
import subprocess
import sysconfig
from contextlib import suppress
from time import monotonic

from wakeline.client.swarm import redis_url
from wakeline.digests import chat, prompt
from wakeline.rules.policy import HOUR
from wakeline.timestamps import ms, span
from wakeline.wakes.run import Result, Run
from wakeline.wakes.triggers.process_group import ProcessGroup

FOLDER_PLACEHOLDER = "{episode_dir}"
_TRY_LATER = 75
_GRACE = 2.0
_CHECK_EVERY = 0.1


def run_command(run: Run, command: list[str]) -> Result:
    prompt_file = run.folder / "digest.txt"
    text = chat.render(run) if run.is_operator else prompt.render(run.digest, outbox=run.outbox)
    prompt_file.write_text(text, encoding="utf-8")
    (run.folder / "digest.json").write_text(run.digest.model_dump_json(), encoding="utf-8")
    run.outbox.touch()
    arguments = [word.replace(FOLDER_PLACEHOLDER, str(run.folder)) for word in command]
    with ProcessGroup(run.renewer.safe_until) as group, prompt_file.open("rb") as stdin:
        run.renewer.on_renewal = group.extend
        try:
            process = group.start(arguments, run.trigger.cwd, _environment(run), stdin)
        except OSError as error:
            return Result("cannot-start", f"Cannot run {command[0]}: {error.strerror}: {error.filename}")
        interruption = _wait(run, group, process)
    code = process.returncode
    if code == 0 and not interruption:
        return Result("succeeded", "", code, group.output)
    if interruption:
        return Result(interruption.ending, interruption.error, code, group.output)
    how = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
    return Result("later" if code == _TRY_LATER else "failed", f"{command[0]} {how}.", code, group.output)


def search_path(env: dict[str, str]) -> str:
    """Return the PATH of a command, with `wakeline` on it."""
    return os.pathsep.join([env.get("PATH") or os.environ.get("PATH", os.defpath), sysconfig.get_path("scripts")])


def _wait(run: Run, group: ProcessGroup, process: subprocess.Popen[bytes]) -> Result | None:
    """Wait until the command exits. If it must be stopped first, return why."""
    timeout = run.trigger.timeout or HOUR
    deadline = monotonic() + timeout
    while not _exits_within(process, _CHECK_EVERY):
        if run.renewer.lost:
            return Result("failed", "Its trigger could not renew the lease.")
        reason = run.renewer.stop_reason
        if reason or monotonic() > deadline:
            group.signal(signal.SIGTERM)
            _exits_within(process, _GRACE)
            return (
                Result("stopped", reason)
                if reason
                else Result("failed", f"It ran past {span(ms(timeout))}, its timeout.")
            )
    return None


def _exits_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _environment(run: Run) -> dict[str, str]:
    settings = run.swarm.settings
    own = {
        "PATH": search_path(run.trigger.env),
        "WAKELINE_AGENT": run.digest.agent,
        "WAKELINE_SWARM": run.swarm.store.keys.swarm,
        "WAKELINE_REDIS_URL": redis_url(settings),
        "WAKELINE_CONFIG": os.devnull,  # the three above are all that it needs, wherever it runs
        "WAKELINE_DIGEST": str(run.folder / "digest.json"),
        "WAKELINE_OUTBOX": str(run.outbox),
    }
    return dict(os.environ) | run.trigger.env | own
