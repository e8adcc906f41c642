"""Starts a coding agent and sets its mode, for `wakeline doctor`. No model is asked anything."""

import asyncio
import os
import subprocess
import tempfile
from secrets import token_hex

from acp import RequestError

from wakeline import episode_mark
from wakeline.errors import UsageError
from wakeline.settings import Settings
from wakeline.text import one_line
from wakeline.wakes.processes.tree import ProcessTree
from wakeline.wakes.triggers.acp import errors
from wakeline.wakes.triggers.acp.session import connected
from wakeline.wakes.triggers.acp.settings import AcpSettings

_PATIENCE = 30


def rehearse(settings: AcpSettings, host: Settings) -> str | None:
    """Say what would keep its first episode from starting."""
    mark = episode_mark.of("@doctor", token_hex(8))
    environment = settings.environment(host) | {episode_mark.VARIABLE: mark}
    with tempfile.TemporaryFile() as stderr:
        try:
            process = subprocess.Popen(
                settings.acp,
                cwd=settings.cwd,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        except OSError as error:
            return f"Cannot run {settings.acp[0]}: {error.strerror}."
        try:
            asyncio.run(asyncio.wait_for(_greet(process, settings), _PATIENCE))
        except UsageError as error:
            return str(error)
        except RequestError as error:
            return f"It opens no session: {errors.text_of(error)}"
        except (ConnectionError, TimeoutError):
            stderr.seek(max(stderr.seek(0, os.SEEK_END) - 300, 0))
            said = one_line(stderr.read().decode(errors="replace"), 300)
            return f"{settings.acp[0]} opened no session; does it speak ACP? {said}".strip()
        finally:
            ProcessTree(mark).kill()
            process.kill()
            process.wait()
    return None


async def _greet(process: subprocess.Popen[bytes], settings: AcpSettings) -> None:
    async with connected(process) as session:
        await session.open(settings.cwd, [])
        await session.set_mode(settings.mode)
