"""The story that `wakeline demo` tells. It plays the operator, and all that it indents is read from the swarm."""

import time
from collections.abc import Callable

from wakeline.cli.output import describe, indented, say
from wakeline.client.operator import Operator
from wakeline.digests.blocker import blocker_lines
from wakeline.errors import WakelineError
from wakeline.runtime.demo import throwaway_swarm
from wakeline.runtime.private_redis import find_program
from wakeline_contracts.ping import Ping

_TASK = "hello"
_BRIEF = "Write a script that prints a greeting, run it, and have @reviewer review it."
_PATIENCE = 30
_LOOK_EVERY = 0.05


def tell() -> None:
    real_redis = find_program() is not None
    server = "a throwaway Redis" if real_redis else "fakeredis (no Redis is installed)"
    say("The two agents in this story are scripted: no model is asked. The demo also answers in your place.")
    say(f"The rest is the code that runs real coding agents, here on {server}.")
    with throwaway_swarm(real_redis=real_redis) as swarm:
        operator = Operator(swarm=swarm)
        _ask_a_question(operator)
        _ask_for_approval(operator)
        _finish(operator)
    say("\nNext: docs/tutorial.md does this with your own agents and your phone.")


def _ask_a_question(operator: Operator) -> None:
    _step("1. You give @builder a task. Wakeline starts its program, and no other.")
    _show("You", _BRIEF)
    _show("Wakeline", describe(operator.assign(_TASK, "@builder", _BRIEF)))
    question = _next_ping(operator)
    _show("@builder's log", _finished_log(operator, "@builder"))

    _step("2. @builder asks a question and exits. On your phone, each option would be a button.")
    assert question.blocker
    for line in blocker_lines(question.blocker):
        _show(line.label, line.text)


def _ask_for_approval(operator: Operator) -> None:
    _step("3. You choose option 2. A new process resumes @builder's conversation, so it remembers its plan.")
    _show("Wakeline", describe(operator.answer(_TASK, option=2)))
    request = _next_ping(operator)
    _wait_until(lambda: request.message_id in operator.logs.read("@builder").text("stdout"))
    log_so_far = operator.logs.read("@builder").text("stdout")
    _show("@builder's log", log_so_far)

    _step("4. It may not run a command without your approval. You see the exact command, and allow it.")
    _show(f"Approval {request.message_id}", request.body)
    operator.approvals.allow(request.message_id)
    _wait_until(lambda: operator.task(_TASK).state == "completed")
    _finished_log(operator, "@builder")
    _show("@builder's log", operator.logs.read("@builder", back=1).text("stdout").removeprefix(log_so_far))


def _finish(operator: Operator) -> None:
    _step("5. @reviewer is woken for the review. It then tells everyone that it is idle, which wakes nobody.")
    _show("@reviewer's log", _finished_log(operator, "@reviewer"))
    for letter in operator.dead_letters.list().letters:
        _show(f"Refused ({letter.reason})", letter.detail)

    _step("6. The review wakes @builder, which finishes. You get the result.")
    _show("@builder", _next_ping(operator).body)
    wakes = (f"{agent} {len(operator.agents.explain(agent).episodes)}" for agent in ("@builder", "@reviewer"))
    _show("Wakes in all", ", ".join(wakes))


def _step(text: str) -> None:
    say(f"\n{text}", bold=True)


def _show(label: str, text: str) -> None:
    text = text.strip()
    say(indented(f"{label}:\n{indented(text)}" if "\n" in text else f"{label}: {text}"))


def _next_ping(operator: Operator) -> Ping:
    digest = operator.inbox(wait=_PATIENCE)
    operator.ack(digest)
    for ping in digest.pings:
        if ping.wake:
            return ping
    raise WakelineError("The demo's agent did not report in time.")


def _finished_log(operator: Operator, agent: str) -> str:
    _wait_until(lambda: operator.logs.read(agent).episode.ended_at is not None)
    return operator.logs.read(agent).text("stdout")


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise WakelineError("The demo's agent did not go on in time.")
        time.sleep(_LOOK_EVERY)
