"""Files derived from the models and the transition table. `make generate` rewrites them."""

import json
import re
from pathlib import Path

from pydantic import TypeAdapter

from wakeline_contracts.digest import Digest
from wakeline_contracts.envelope import Envelope
from wakeline_contracts.ping import Ping
from wakeline_contracts.receipt import Receipt
from wakeline_contracts.states import OPEN, WAITING, TaskState
from wakeline_contracts.transitions import TRANSITIONS

_MODELS = (Envelope, Ping, Receipt, Digest)
_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_GENERATED = re.compile(r"(?<=<!-- generated -->\n).*(?=<!-- end -->)", re.DOTALL)


def expected_files(root: Path) -> dict[Path, str]:
    """Return each generated file of the checkout at `root`, with the text that it should hold."""
    folder, page = root / "contracts/wakeline_contracts/schemas", root / "docs/states.md"
    files = {}
    for model in _MODELS:
        schema = _DIALECT | TypeAdapter(model).json_schema()
        files[folder / f"{model.__name__.lower()}.json"] = json.dumps(schema, indent=2) + "\n"
    return files | {page: _GENERATED.sub(f"{_diagram()}\n{_table()}", page.read_text())}


def _diagram() -> str:
    arrows = {
        f"    {source or '[*]'} --> {target}: {row.name}\n": None
        for row in TRANSITIONS
        for source in _grouped(row.sources)
        for target in _grouped(row.targets)
    }
    return f"```mermaid\nstateDiagram-v2\n    direction LR\n{''.join(arrows)}```\n"


def _table() -> str:
    lines = ["| Move | From | To | Who |", "|---|---|---|---|"]
    for row in TRANSITIONS:
        sources = "any open state" if row.sources == OPEN else _listed(row.sources)
        lines.append(f"| {row.name} | {sources} | {_listed(row.targets)} | {', '.join(row.by)} |")
    return "\n".join(lines) + "\n"


def _grouped(states: tuple[TaskState | None, ...]) -> list[str | None]:
    return list(dict.fromkeys("waiting" if state in WAITING else state for state in states))


def _listed(states: tuple[TaskState | None, ...]) -> str:
    return ", ".join({None: "no task", "waiting": "waiting"}.get(name, f"`{name}`") for name in _grouped(states))


if __name__ == "__main__":
    for path, text in expected_files(Path.cwd()).items():
        path.write_text(text)
