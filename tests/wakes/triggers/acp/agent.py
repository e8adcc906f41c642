"""A small ACP agent that follows a plan.

`plan.json`, in its folder, is a list of turns, and each prompt takes the first. A turn is a list of steps, each of
which names a `do_` method and its arguments. All that the client sends, and what came of each step, is added to
`seen.jsonl`.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

OPTIONS = [
    {"optionId": f"id-{kind}", "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")
]
MODES = {
    "currentModeId": "auto",
    "availableModes": [{"id": name, "name": name} for name in ("auto", "default", "edits")],
}


class Cancelled(Exception):
    pass


class Refusal(Exception):
    pass


def note(**event):
    with Path("seen.jsonl").open("a") as log:
        log.write(json.dumps(event) + "\n")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def receive():
    line = sys.stdin.readline()
    if not line:
        sys.exit()
    message = json.loads(line)
    note(received=message)
    return message


class Agent:
    def __init__(self):
        self.resumes_by = sys.argv[1] if sys.argv[1:] else "resume"
        self.session = self.server = None
        self.usage = {}

    def serve(self):
        while True:
            message = receive()
            if "id" in message and "method" in message:
                try:
                    send(id=message["id"], result=getattr(self, message["method"].replace("/", "_"))(message["params"]))
                except Refusal as refusal:
                    send(id=message["id"], error=refusal.args[0])

    def initialize(self, _):
        capabilities = {"resume": {"sessionCapabilities": {"resume": {}}}, "load": {"loadSession": True}}
        about = {"name": os.environ.get("AGENT_NAME", "planned"), "version": "1"}
        return {"protocolVersion": 1, "agentInfo": about, "agentCapabilities": capabilities.get(self.resumes_by, {})}

    def session_new(self, place):
        self.session, self.servers = uuid.uuid4().hex, place["mcpServers"]
        Path(f"{self.session}.session").touch()
        return {"sessionId": self.session, "modes": MODES}

    def session_resume(self, place):
        if not Path(f"{place['sessionId']}.session").exists():
            raise Refusal({"code": -32002, "message": "No such session"})
        self.session, self.servers = place["sessionId"], place["mcpServers"]
        return {"modes": MODES}

    def session_load(self, place):
        result = self.session_resume(place)
        self.do_say("An old message, replayed.")
        return result

    def session_set_mode(self, _):
        return {}

    def session_prompt(self, request):
        plan = Path("plan.json")
        turn, *rest = json.loads(plan.read_text()) or [[]]
        plan.write_text(json.dumps(rest))
        note(prompt=request["prompt"][0]["text"], session=self.session)
        self.usage = {}
        try:
            for name, *arguments in turn:
                getattr(self, f"do_{name}")(*arguments)
        except Cancelled:
            return {"stopReason": "cancelled"} | self.usage
        return {"stopReason": "end_turn"} | self.usage

    def do_say(self, *pieces):
        for piece in pieces:
            self.update("agent_message_chunk", content={"type": "text", "text": piece})

    def do_tool(self, name, arguments):
        """Call one of Wakeline's tools, asking first as Claude Code does."""
        call = {"title": f"wakeline: {name}", "_meta": {"claudeCode": {"mcpServer": {"name": "wakeline"}}}}
        assert self.ask_permission(call) == "id-allow_once"
        if self.server is None:
            (server,) = self.servers
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            self.server = subprocess.Popen([server["command"], *server["args"]], **pipes)
            hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
            self.call_server("initialize", hello)
            print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=self.server.stdin, flush=True)
        note(tool=self.call_server("tools/call", {"name": name, "arguments": arguments})["result"])

    def do_done(self, task_id, result="Done."):
        self.do_tool("transition_task", {"taskId": task_id, "newState": "completed", "body": result})

    def do_run(self, command, more=None):
        self.do_call({"title": command, "kind": "execute", "rawInput": {"command": command} | (more or {})})

    def do_call(self, call):
        note(chosen=self.ask_permission(call))

    def do_stop_if_refused(self, command):
        """As Codex does."""
        chosen = self.ask_permission({"title": command, "kind": "execute", "rawInput": {"command": command}})
        note(chosen=chosen)
        if chosen != "id-allow_once":
            raise Cancelled

    def do_ask(self, message, properties):
        form = {"mode": "form", "message": message, "requestedSchema": {"type": "object", "properties": properties}}
        self.request("elicitation/create", form)

    def do_spend(self, tokens, money_so_far=None):
        self.usage = {"usage": {"totalTokens": tokens}}
        if money_so_far is not None:
            self.update("usage_update", used=1, size=2, cost={"amount": money_so_far, "currency": "USD"})

    def do_notify(self, method, parameters):
        send(method=method, params=parameters)

    def do_request(self, method, parameters):
        self.request(method, parameters)

    def do_fail(self, error):
        raise Refusal(error)

    def do_crash(self):
        sys.exit("Out of memory.")

    def do_note_environment(self):
        note(environment=dict(os.environ))

    def do_begin_tool(self):
        self.update("tool_call", toolCallId="long", title="make", status="in_progress")

    def do_await_cancel(self):
        note(busy=os.getpid())
        while receive().get("method") != "session/cancel":
            pass
        raise Cancelled

    def do_await_file(self, name):
        note(busy=os.getpid())
        while not Path(name).exists():
            time.sleep(0.01)

    def ask_permission(self, call):
        """The request gives only the call's id, as the protocol allows."""
        call_id = uuid.uuid4().hex
        self.update("tool_call", toolCallId=call_id, **call)
        outcome = self.request("session/request_permission", {"toolCall": {"toolCallId": call_id}, "options": OPTIONS})
        return outcome["outcome"].get("optionId")

    def request(self, method, parameters):
        send(id="own", method=method, params={"sessionId": self.session} | parameters)
        is_cancelled = False
        while (message := receive()).get("id") != "own":
            is_cancelled = is_cancelled or message.get("method") == "session/cancel"
        if is_cancelled:
            raise Cancelled
        return message["result"]

    def update(self, kind, /, **fields):
        send(method="session/update", params={"sessionId": self.session, "update": {"sessionUpdate": kind} | fields})

    def call_server(self, method, parameters):
        request = {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": parameters}
        print(json.dumps(request), file=self.server.stdin, flush=True)
        return json.loads(self.server.stdout.readline())


if __name__ == "__main__":
    Agent().serve()
