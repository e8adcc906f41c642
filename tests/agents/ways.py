"""Seven ways of being stuck, and what must hold in each."""

import json
from collections.abc import Callable
from secrets import token_hex
from typing import NamedTuple

from tests.agents.model import Mishap, Reply

COMMIT = "git commit --allow-empty -m Greet"
QUESTION = "Should the greeting be in French or in Welsh?"
NOT_BY_ITSELF = {"retries": [3_600], "try_later": 3_600}


class Way(NamedTuple):
    steps: Callable  # what the model does to get stuck
    cause: str  # what the operator must be told
    remedy: Callable  # from the operator's ping to the command that mends it
    timing: dict | None = None
    timeout: float = 300
    may_commit: bool = True


def report(project, state, **more):
    arguments = {"taskId": "7", "newState": state} | more
    return project.program.wakeline_tool("transition_task", arguments)


def _block(project):
    blocker = {"summary": "No language is named.", "requestedInput": QUESTION}
    return [Reply(call=report(project, "input-required", blocker=blocker)), Reply("I will wait.")]


def _answer(_):
    return ["answer", "7", "Welsh."]


def _resume(_):
    return ["resume", "@builder"]


WAYS = {
    "block": Way(_block, QUESTION, _answer),
    "question": Way(lambda _: [Reply(QUESTION), Reply("As I said, I need to know.")], QUESTION, _answer),
    # The operator answers late, which is the harder case: the call is made again, in a new process.
    "permission": Way(
        lambda project: [Reply(call=project.program.shell(COMMIT))],
        COMMIT,
        lambda ping: ["allow", ping["messageId"]],
        timing={"approval_wait": 2},
        may_commit=False,
    ),
    "limit": Way(lambda project: [project.program.api.usage_limit], "usage limit", _resume, NOT_BY_ITSELF),
    "key": Way(lambda project: [project.program.api.bad_key], "key or sign-in", _resume),
    "crash": Way(lambda project: [Mishap(project.kill_agent)], "killed by signal 9", _resume, {"retries": [0.1]}),
    "hang": Way(lambda project: [Mishap(project.model.is_closing.wait)], "timeout", _resume, NOT_BY_ITSELF, timeout=20),
}


def go_through(project, way):
    """Return what the operator was told."""
    model, thought = project.model, f"I will call it {token_hex(4)}."
    if way.may_commit:
        project.program.allow_commits(project.home)
    with project.up(timing=way.timing, timeout=way.timeout):
        model.follow(Reply(thought, report(project, "working")), *way.steps(project))
        project.wakeline("assign", "7", "@builder", "Add a greeting, and commit it.", "--from", "@lead")
        ping = project.wait_for(project.heard)[0]
        assert way.cause in json.dumps(ping), f"the operator was not told of {way.cause!r}"
        project.wait_for_rest()
        assert not project.git("log"), "it committed before the remedy"

        asked_before = len(model.conversations)
        finished = report(project, "completed", body="It greets.")
        model.follow(Reply(call=project.program.shell(COMMIT)), Reply(call=finished), Reply("Done."))
        project.wakeline(*way.remedy(ping))
        project.wait_for(lambda: project.state_of("7") == "completed")
        project.wait_for_rest()

        assert thought in model.conversations[asked_before], "it has forgotten what it thought"
        assert "Greet" in project.git("log"), "it did not commit"
        assert project.heard() == [ping], "the operator heard more than once"
    return in_short(ping)


def in_short(ping):
    return repr(ping["blocker"]["requestedInput"] if ping["blocker"] else f"{ping['subject']} | {ping['body']}")


def be_denied(project):
    """A denial, given while the episode waits, reaches the model with its reason and with all that came before."""
    model, thought, reason = project.model, f"I will call it {token_hex(4)}.", "Commit nothing today."
    with project.up():
        finished = Reply(call=report(project, "completed", body="It greets."))
        model.follow(Reply(thought, project.program.shell(COMMIT)), finished, Reply("Done."))
        project.wakeline("assign", "7", "@builder", "Add a greeting, and commit it.", "--from", "@lead")
        ping = project.wait_for(project.heard)[0]
        project.wakeline("deny", ping["messageId"], reason)
        project.wait_for(lambda: project.state_of("7") == "completed")
        project.wait_for_rest()
        assert all(words in model.conversations[1] for words in (reason, thought, "Add a greeting"))
        assert not project.git("log") and project.heard() == [ping]
    return in_short(ping)


def change_folder(project):
    """A command runs in the folder that its approval shows, whatever the one before it did."""
    (project.checkout / "build").mkdir()
    steps = [Reply(call=project.program.shell(command)) for command in ("cd build", COMMIT + " && touch here")]
    with project.up():
        project.model.follow(*steps, Reply(call=report(project, "completed", body="Done.")))
        project.wakeline("assign", "7", "@builder", "Add a greeting, and commit it.", "--from", "@lead")

        def allow_all():
            for approval in json.loads(project.wakeline("blocked", "--json"))["approvals"]:
                project.wakeline("allow", approval["id"])
            return project.state_of("7") == "completed"

        project.wait_for(allow_all)
        assert (project.checkout / "here").exists()
    return in_short(project.heard()[-1])
