"""The `command` presets that `wakeline init` writes: a plain question is heard, and a report arrives."""

import json
import re
import tomllib
from importlib.resources import files

from tests.agents.model import Reply
from tests.agents.ways import QUESTION, in_short, report

AWKWARD_RESULT = "# Done\nIt runs `greet` for $USER."


def preset(name):
    template = files("wakeline.cli").joinpath("template.toml").read_text()
    (line,) = re.findall(rf"^# \[agents\.{name}\]\n# (command = .*)$", template, re.MULTILINE)
    return tomllib.loads(line)


def write_to_outbox(conversation):
    outbox = re.findall(r"/[^\s\"\\]*outbox[\w.]*", conversation)[-1]
    envelope = {"task": {"id": "7", "state": "completed"}, "body": AWKWARD_RESULT}
    return Reply(call={"name": "write_file", "arguments": {"file_path": outbox, "content": json.dumps(envelope)}})


def go_through(project):
    name = project.program.known.program
    with project.up(preset(name)):
        project.model.follow(Reply(QUESTION))
        project.wakeline("assign", "7", "@builder", "Add a greeting.", "--from", "@lead")
        ping = project.wait_for(project.heard)[0]
        assert ping["blocker"]["requestedInput"] == QUESTION

        has_tools = "mcp" in json.dumps(preset(name))
        finish = Reply(call=report(project, "completed", body=AWKWARD_RESULT)) if has_tools else write_to_outbox
        project.model.follow(finish, Reply("Done."))
        project.wakeline("answer", "7", "Welsh.")
        project.wait_for(lambda: project.state_of("7") == "completed")
        told = json.loads(project.wakeline("inbox", "@lead", "--json"))["pings"]
        assert told[-1]["body"] == AWKWARD_RESULT
    return in_short(ping)
