"""`Operator.processes`: the swarm's long-running processes, and having them read their settings again."""

import time
from collections.abc import Sequence
from typing import TypeVar

import msgspec
from pydantic import Field

from wakeline.client.swarm import Swarm
from wakeline.errors import NotFound
from wakeline.store import processes
from wakeline_contracts.base import Written

_LOOK_EVERY = 0.05

View = TypeVar("View", bound="ProcessView")


class ProcessView(Written):
    role: str = Field(description="`up`, `worker`, `trigger` or `serve`.")
    host: str
    pid: int
    config: str | None = Field(description="The settings file that it reads.")
    url: str | None = Field(description="Where it serves the console.")
    reload_is_waiting: bool = Field(description="Whether that file has changed since it was applied.")


class Reloaded(ProcessView):
    changes: list[str]
    needs_restart: list[str] = Field(description="The keys that changed in the file, but only a restart applies.")
    error: str | None = Field(description="Why it keeps its old settings.")


class Processes:
    def __init__(self, swarm: Swarm) -> None:
        self._swarm = swarm

    def list(self) -> Sequence[ProcessView]:
        """Return each `wakeline up`, `worker`, `trigger` and `serve` that is running."""
        return [_view(process, ProcessView) for process in processes.living(self._swarm.store)]

    def console_url(self) -> str:
        """Return where a browser finds the console. Raises NotFound if nothing serves it."""
        serving = [process for process in processes.living(self._swarm.store) if process.url]
        if not serving:
            raise NotFound("Nothing serves the console; start `wakeline up` or `wakeline serve`.")
        latest = max(serving, key=lambda process: process.seen_at)  # one that was killed is still listed for a while
        return self._swarm.settings.console_url or str(latest.url)

    def reload(self, wait: float = 15) -> Sequence[Reloaded]:
        """Have each process apply its own settings file. Running episodes go on.

        Args:
            wait: Seconds to wait for their answers. One that is slower has an `error`, and reloads when it can.

        Raises:
            NotFound: No process is running.
        """
        store = self._swarm.store
        before = {process.id: process.request for process in processes.living(store)}
        if not before:
            raise NotFound(
                "Nothing is running in this swarm; `wakeline up` starts with the file as it is. "
                "If you changed `swarm`, `home` or `redis_url`, restart it."
            )
        processes.request_reload(store)

        deadline = time.monotonic() + wait
        while True:
            asked = [process for process in processes.living(store) if process.id in before]
            silent = [process for process in asked if process.request == before[process.id]]
            if not silent or time.monotonic() > deadline:
                break
            time.sleep(_LOOK_EVERY)
        for process in silent:
            process.changes, process.needs_restart = [], []
            process.error = f"It did not answer in {wait:g} s. If it is alive, it reloads as soon as it can."
        self._swarm.forget_policy()
        return [_view(process, Reloaded) for process in asked]


def _view(process: processes.Process, view: type[View]) -> View:
    return view.model_validate(msgspec.structs.asdict(process))
