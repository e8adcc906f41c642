"""`wakeline demo`: the real worker and a real trigger, on throwaway data."""

import logging
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wakeline import logs
from wakeline.cli.output import describe, indented, say
from wakeline.client import operator as oversight
from wakeline.client.agent import Client
from wakeline.client.swarm import Swarm
from wakeline.digests import prompt
from wakeline.engine.worker import Worker
from wakeline.errors import WakelineError
from wakeline.rules.policy import Timing
from wakeline.runtime.private_redis import PrivateServer, find_program
from wakeline.settings import AgentSettings, Settings
from wakeline.wakes.host import Lane

_PATIENCE = 30


def tell() -> None:
    logs.configure(logging.ERROR)
    with _running_swarm() as swarm:
        lead, qa, operator = (Client(name, swarm=swarm) for name in ("@lead", "@qa", "@operator"))

        _step("1. @lead assigns a task. Only @builder is woken: its trigger starts a process.")
        say(indented(describe(lead.assign("123", "@builder", "Deploy the billing service."))))

        _step("2. @builder is stuck, says so, and exits. The operator is woken with the question.")
        _read_inbox(operator)

        _step("3. Meanwhile @qa tells everyone that it is idle, and broadcasts. Neither wakes anyone.")
        spam = [{"to": "AGENT:*", "body": "I'm idle and ready for work."}, {"to": "@all", "body": "Who owns the CDN?"}]
        for result in qa.send_many(spam):
            say(indented(describe(result)))

        _step("4. The operator answers. @builder is woken with its brief, its question and the answer.")
        say(indented(describe(operator.answer("123", "Use eu-west-1."))))

        _step("5. @builder finishes, and @lead is woken with the result.")
        _read_inbox(lead)

        outcomes = oversight.status(swarm).outcomes
        _step(f"{outcomes['delivered']} messages delivered, {outcomes['dead-lettered']} dead-lettered, none lost.")
        say("Next: `wakeline up` runs it for real.")


def _step(text: str) -> None:
    say(f"\n{text}", bold=True)


def _read_inbox(client: Client) -> None:
    digest = client.inbox(wait=_PATIENCE)
    if not digest.pings:
        raise WakelineError("The demo's agent did not report in time.")
    say(indented(prompt.render(digest, instructions=False).partition("\n\n")[2]))
    client.ack(digest)


@contextmanager
def _running_swarm() -> Iterator[Swarm]:
    builder = AgentSettings(command=[sys.executable, "-I", str(Path(__file__).with_name("demo_agent.py"))])
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wakeline-")))
        agents = {"builder": builder, "lead": AgentSettings(), "qa": AgentSettings()}
        settings = Settings(home=home, agents=agents, timing=Timing(settle=0))
        if find_program():
            say("A story in five steps, on a throwaway Redis.")
            stack.enter_context(PrivateServer(home))
            swarm = Swarm.open(settings)
        else:
            from wakeline.testing import fake_store

            say("A story in five steps, on fakeredis: no Redis server is installed.")
            swarm = Swarm(fake_store(), settings)
        stop = threading.Event()
        for service in (Worker(swarm.store, settings.policy()).run, Lane(swarm, settings.triggers(), 1).run):
            thread = threading.Thread(target=service, args=(stop,), daemon=True)
            thread.start()
            stack.callback(thread.join, 0.3)  # a blocking read on fakeredis cannot be interrupted
        stack.callback(stop.set)
        yield swarm
