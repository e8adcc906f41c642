"""How many episodes may work at once. One that only waits for the operator gives its slot back meanwhile."""

import threading


class Slots:
    def __init__(self, width: int = 1) -> None:
        self._changed = threading.Condition()
        self._width = width
        self._holders: set[str] = set()

    def resize(self, width: int) -> None:
        with self._changed:
            self._width = width
            self._changed.notify_all()

    def await_free(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: len(self._holders) < self._width, seconds)

    def take(self, agent: str, seconds: float) -> bool:
        """Return whether the agent has a slot, after waiting that long for one."""
        with self._changed:
            if agent in self._holders or self.await_free(seconds):
                self._holders.add(agent)
            return agent in self._holders

    def give_back(self, agent: str) -> None:
        with self._changed:
            self._holders.discard(agent)
            self._changed.notify_all()
