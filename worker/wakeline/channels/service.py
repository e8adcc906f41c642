"""Serves the connected channels, on one host at a time: Telegram refuses a second listener.

The host that has the turn renews it. If it dies, another has it within `_TURN`.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from typing import TYPE_CHECKING

from wakeline.channels import posting
from wakeline.channels.standing import standing_questions
from wakeline.client.operator import Operator
from wakeline.client.swarm import Swarm
from wakeline.clock import uptime
from wakeline.digests import select
from wakeline.errors import ChannelError, WakelineError
from wakeline.logs import log_bug
from wakeline.store import agents, channels
from wakeline.store.channels import Connection
from wakeline.timestamps import ms
from wakeline_contracts.addresses import WORKER

if TYPE_CHECKING:
    from wakeline.channels.base import Channel

_TURN = 5.0
_LOOK_EVERY = 1.0
_AFTER_A_BUG = 30.0


class Service:
    def __init__(self, swarm: Swarm, on_change: Callable[[bool], None]) -> None:
        """`on_change` is told whether channels are all that the operator has, whenever that changes."""
        self._swarm = swarm
        self._on_change = on_change
        self._host = token_hex(8)
        self._stand_in = False
        self._turn_ends = 0.0
        self._duties: dict[Connection, threading.Event] = {}  # each is set when it is over
        self._last_posted = "0-0"

    def run(self, stop: threading.Event) -> None:
        try:
            while not stop.is_set():
                try:
                    self._look()
                except WakelineError:  # the other parts say that Redis is away
                    pass
                except Exception as error:  # the triggers must go on
                    log_bug("channels", error)
                    stop.wait(_AFTER_A_BUG)
                stop.wait(_LOOK_EVERY)
        finally:
            self._serve([])
            if uptime() < self._turn_ends:
                with suppress(WakelineError):
                    channels.take_turn(self._swarm.store, self._host, 0)

    def _look(self) -> None:
        store, asked_at = self._swarm.store, uptime()
        connections = channels.connections(store)
        stand_in = bool(connections) and self._swarm.policy.operators_trigger is None
        if stand_in != self._stand_in:
            self._on_change(stand_in)
            self._stand_in = stand_in
        if asked_at > self._turn_ends:  # another host may have had it since, so what is in memory is stale
            self._serve([])
        if connections and channels.take_turn(store, self._host, ms(_TURN)):
            self._turn_ends = asked_at + _TURN
            self._serve(connections)
            self._post_whatever_waits()
        else:
            self._serve([])

    def _post_whatever_waits(self) -> None:
        """Each of the operator's episodes posts its pings. This is for when its own trigger is slow or failing."""
        store, operator = self._swarm.store, self._swarm.operator
        (standing,) = agents.states(store, [operator])
        if standing.facts.waking_since is None or standing.facts.paused_until > standing.now:
            return
        if pings := select.waking_after(store, operator, self._last_posted):
            # Plain mail waits for an episode, whose log keeps what its card cuts short.
            posting.post(self._swarm, (ping for ping in pings if ping.task or ping.origin == WORKER))
            self._last_posted = pings[-1].id

    def _serve(self, connections: list[Connection]) -> None:
        for connection in self._duties.keys() - connections:
            self._duties.pop(connection).set()
        for connection in connections - self._duties.keys():
            from wakeline.channels.kinds import KINDS  # it imports httpx, which a host with no channel never needs

            is_over = self._duties[connection] = threading.Event()
            self._last_posted = "0-0"
            for work in (self._send, self._listen):
                # Nothing waits for them, since a long poll cannot be interrupted. Each checks that it is on duty.
                arguments = (work, KINDS[connection.kind](connection), is_over)
                threading.Thread(target=self._keep_at, args=arguments, name=connection.kind, daemon=True).start()

    def _keep_at(
        self, work: Callable[["Channel", threading.Event], None], channel: "Channel", is_over: threading.Event
    ) -> None:
        with channel.http:
            while not is_over.is_set():
                try:
                    work(channel, is_over)
                except WakelineError:
                    is_over.wait(_LOOK_EVERY)
                except Exception as error:
                    log_bug(channel.title, error)
                    is_over.wait(_AFTER_A_BUG)
        with suppress(WakelineError):  # this thread may have written after the disconnection
            channels.clear_if_disconnected(self._swarm.store, channel.connection)

    def _send(self, channel: "Channel", is_over: threading.Event) -> None:
        from wakeline.channels.sender import Sender

        for pings in standing_questions(self._swarm):
            posting.post(self._swarm, pings)
        sender = Sender(self._swarm.store, channel, lambda: self._is_on_duty(is_over))
        while self._is_on_duty(is_over):
            sender.step(_LOOK_EVERY)
        is_over.wait(_LOOK_EVERY)

    def _listen(self, channel: "Channel", is_over: threading.Event) -> None:
        from wakeline.channels.listener import Listener
        from wakeline.channels.trouble import delay_after

        listener = Listener(Operator(swarm=self._swarm), channel, lambda: self._is_on_duty(is_over))
        while self._is_on_duty(is_over):
            try:
                listener.listen()
            except ChannelError as error:
                listener.failures += 1
                if listener.failures > 1 and self._is_on_duty(is_over):  # one alone is only a dropped connection
                    listener.trouble.note(str(error))
                is_over.wait(delay_after(listener.failures, error))
        is_over.wait(_LOOK_EVERY)

    def _is_on_duty(self, is_over: threading.Event) -> bool:
        return not is_over.is_set() and uptime() < self._turn_ends
