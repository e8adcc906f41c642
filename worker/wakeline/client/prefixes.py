"""When the start of an id stands for the id. This is for looking only: a move always takes the whole id."""

from collections.abc import Collection

from wakeline.errors import NotFound
from wakeline.rules.inputs import RecordTable
from wakeline.store import Store, task_search
from wakeline.text import cite

_SHORTEST_PREFIX = 4
_LONG_ID = 12  # a shorter id is typed whole, so that `1234` never shows task `12345`
_CANDIDATES_NAMED = 10


def completions(store: Store, table: RecordTable, prefix: str) -> set[str]:
    """Return the ids that `prefix` may stand for. Short ones count only as rivals of a long one."""
    if len(prefix) < _SHORTEST_PREFIX:
        return set()
    found = task_search.ids_starting_with(store, table, prefix)
    return found if any(len(name) >= _LONG_ID for name in found) else set()


def ambiguous(prefix: str, candidates: Collection[str]) -> NotFound:
    """Return the error for a prefix that fits several ids. `candidates` are as they should be shown."""
    named = ", ".join(sorted(candidates)[:_CANDIDATES_NAMED])
    if len(candidates) > _CANDIDATES_NAMED:
        named += f" and {len(candidates) - _CANDIDATES_NAMED:,} more"
    return NotFound(f"{cite(prefix)} could mean {named}; give more of the id.")
