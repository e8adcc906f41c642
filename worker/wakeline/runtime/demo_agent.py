"""A scripted stand-in for a coding agent, for `wakeline demo` and the tutorial. It has no model, and knows one task.

The `acp` trigger runs it like any other. Each episode is a new process, so all that it remembers is in the file of the
conversation that Wakeline resumes.
"""

import json
import shlex
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from secrets import token_hex

from wakeline.runtime.demo_wire import Json, Peer, Session

_GREETINGS = {"English": "Hello, world", "French": "Bonjour le monde", "Welsh": "Helo, byd"}
_REVIEW = "Review this script:"


@dataclass
class Conversation:
    task_id: str = ""
    script: str = ""  # a random name that no report has before the approval, so only memory can bring it back
    pings_seen: list[str] = field(default_factory=list)


class Script:
    """What the agent does about each kind of ping. A real agent would ask a model."""

    def __init__(self, session: Session, conversation: Conversation) -> None:
        self._session = session
        self._conversation = conversation

    def take_turn(self, prompt: str) -> None:
        if prompt.startswith("This was not allowed"):  # a denial with a reason comes as a prompt of its own
            self._give_up()
        # The prompt has the same pings in prose, which a script cannot read.
        for ping in self._session.use("list_messages")["_meta"]["wakeline/data"]["pings"]:
            if ping["wake"] and ping["id"] not in self._conversation.pings_seen:
                self._conversation.pings_seen.append(ping["id"])
                self._act_on(ping)

    def _act_on(self, ping: Json) -> None:
        match ping["kind"]:
            case "assigned" if ping["body"].startswith(_REVIEW):
                self._review(ping["task"]["id"], ping["body"])
            case "assigned" if "greeting" in ping["body"]:
                self._plan(ping["task"]["id"])
            case "assigned":
                self._report(ping["task"]["id"], "rejected", body="I am a script, and can only write a greeting.")
            case "resumed":
                self._write((ping["choice"] or ping["body"]).strip(" .\n").capitalize())
            case "approval" if ping["extra"]["verdict"] == "denied":
                self._give_up()
            case "approval":
                self._run()
            case "closed":
                self._finish(ping["body"])
            case _:
                self._session.say("I am a script, and have no reply to that.")

    def _plan(self, task_id: str) -> None:
        self._conversation.task_id = task_id
        self._conversation.script = f"greet-{token_hex(2)}.sh"
        self._session.say(f"I will call the script {self._conversation.script}. First I need to know the language.")
        self._ask_for_language()

    def _ask_for_language(self) -> None:
        blocker = {
            "summary": "The task names no language.",
            "requestedInput": "Which language should the greeting be in?",
            "options": list(_GREETINGS),
        }
        self._report(self._conversation.task_id, "input-required", blocker=blocker)

    def _write(self, language: str) -> None:
        if language not in _GREETINGS:
            self._ask_for_language()
            return
        Path(self._conversation.script).write_text(f"echo '{_GREETINGS[language]}'\n", encoding="utf-8")
        self._session.say(f"{language} it is. I have written {self._conversation.script}, as I planned.")
        self._run()

    def _run(self) -> None:
        script = self._conversation.script
        command = ["/bin/sh", script]
        verdict = self._session.ask_to_run(shlex.join(command))
        if verdict == "deny":
            self._give_up()
        elif verdict == "allow":
            printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
            self._session.say(f"It printed: {printed}. Now @reviewer should see it.")
            brief = f"{_REVIEW}\n{Path(script).read_text(encoding='utf-8')}"
            review = {"id": f"review-{Path(script).stem}", "state": "submitted"}
            self._session.use("add_message", to="@reviewer", body=brief, task=review)

    def _review(self, task_id: str, brief: str) -> None:
        self._session.say(f"I have read it: {brief.removeprefix(_REVIEW).strip()}")
        self._report(task_id, "completed", body="It only prints a greeting.")
        self._session.use("add_message", to="@all", body="I'm idle and ready for work.")  # a bad habit, on purpose

    def _finish(self, review: str) -> None:
        result = f"I wrote and ran {self._conversation.script}. @reviewer says: {review}"
        self._report(self._conversation.task_id, "completed", body=result)

    def _give_up(self) -> None:
        self._report(self._conversation.task_id, "failed", blocker={"summary": "I was not allowed to run the script."})

    def _report(self, task_id: str, state: str, **more: object) -> None:
        self._session.use("transition_task", taskId=task_id, newState=state, **more)


def serve(host: Peer) -> None:
    """Answer the host's requests until it closes the connection."""
    mcp_servers: list[Json] = []
    for request in host.requests():
        parameters, result = request["params"], {}
        match request["method"]:
            case "initialize":
                result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            case "session/new":
                mcp_servers = parameters["mcpServers"]
                result = {"sessionId": token_hex(4)}
            case "session/load":
                mcp_servers = parameters["mcpServers"]
            case "session/prompt":
                session_id = parameters["sessionId"]
                _prompt(Session(host, session_id, mcp_servers[0]), session_id, parameters["prompt"][0]["text"])
                result = {"stopReason": "end_turn"}
        host.send(id=request["id"], result=result)


def _prompt(session: Session, session_id: str, text: str) -> None:
    path = Path(f".conversation-{session_id}.json")
    conversation = Conversation(**json.loads(path.read_bytes())) if path.exists() else Conversation()
    Script(session, conversation).take_turn(text)
    path.write_text(json.dumps(asdict(conversation)), encoding="utf-8")


if __name__ == "__main__":
    serve(Peer(sys.stdin.buffer, sys.stdout.buffer))
