"""The text of a new wakeline.toml."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from wakeline.coding_agents import KNOWN, CodingAgent

_NAMES = ("builder", "reviewer", "writer")
_PLACE_OF_AGENTS = "# FOUND AGENTS\n"


class Found(NamedTuple):
    name: str
    agent: CodingAgent
    has_adapter: bool


def installed_agents() -> list[Found]:
    installed = [agent for agent in KNOWN if shutil.which(agent.program) or shutil.which(agent.acp[0])]
    return [
        Found(name, agent, bool(shutil.which(agent.acp[0]))) for name, agent in zip(_NAMES, installed, strict=False)
    ]


def text_for(found: list[Found]) -> str:
    """With no agent installed, each known one has an entry that is commented out."""
    if found:
        entries = [_entry(each) for each in found]
    else:
        examples = [_entry(Found(name, agent, False)) for name, agent in zip(_NAMES, KNOWN, strict=True)]
        entries = ["".join(f"# {line.removeprefix('# ')}" for line in each.splitlines(True)) for each in examples]
    template = Path(__file__).with_name("template.toml").read_text(encoding="utf-8")
    return template.replace(_PLACE_OF_AGENTS, "\n".join(entries))


def _entry(found: Found) -> str:
    agent = found.agent
    heading = agent.name if found.has_adapter else f"{agent.name}. First run: {agent.install_line}"
    return f'# {heading}\n[agents.{found.name}]\nacp = {json.dumps(agent.acp)}\nmode = "{agent.mode}"\ncwd = "."\n'
