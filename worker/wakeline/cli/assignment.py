"""Reads the words of `wakeline assign [ID] AGENT [BRIEF]`, where two words may be either pair."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from wakeline.errors import NotFound, UsageError
from wakeline.text import cite
from wakeline_contracts.addresses import canonical

if TYPE_CHECKING:
    from wakeline.client.agent import Client


class Assignment(NamedTuple):
    task_id: str | None  # None if it is to be made up
    agent: str
    brief: str


def read_assignment(client: "Client", words: list[str], *, has_file: bool) -> Assignment:
    """Raises UsageError rather than guess."""
    match words:
        case [agent] if _names_an_agent(client, agent):
            return Assignment(None, agent, "")
        case [word]:
            raise UsageError(f"{cite(word)} is no known agent; name the assignee with its @.")
        case [agent, brief] if _is_prose(client, brief):
            if not _names_an_agent(client, agent):
                raise UsageError(f"{cite(agent)} is no known agent; name the assignee with its @.")
            return Assignment(None, agent, brief)
        case [agent, word] if not has_file and _is_assignee(client, agent):
            if not _names_an_agent(client, word):
                return Assignment(None, agent, word)
            if _is_known(client, agent):
                raise UsageError(f"{cite(agent)} and {cite(word)} are both agents; write all of ID AGENT BRIEF.")
            return Assignment(agent, word, "")
        case [task_id, agent]:
            return Assignment(task_id, agent, "")
        case [task_id, agent, brief] if not _is_unquoted_brief(client, task_id, agent):
            return Assignment(task_id, agent, brief)
    raise UsageError("There are too many words; put the brief in quotes.")


def _is_prose(client: "Client", word: str) -> bool:
    """Whether it can only be a brief. An alias may have spaces too."""
    return word == "-" or (len(word.split()) > 1 and not _is_known(client, word))


def _is_assignee(client: "Client", first: str) -> bool:
    """Whether the first word is an @name and no task's id. An id such as `@lead/m1` is no name."""
    return first.startswith("@") and canonical(first) is not None and not _is_task(client, first)


def _is_unquoted_brief(client: "Client", first: str, second: str) -> bool:
    """As in `assign @builder Fix it`, which would give the task `@builder` to @fix."""
    return _is_assignee(client, first) and _is_known(client, first) and not _names_an_agent(client, second)


def _names_an_agent(client: "Client", word: str) -> bool:
    return (word.startswith("@") and "/" not in word) or _is_known(client, word)


def _is_known(client: "Client", word: str) -> bool:
    from wakeline.client.known_agents import is_known

    return is_known(client.swarm, word)


def _is_task(client: "Client", task_id: str) -> bool:
    with suppress(NotFound):
        client.task(task_id, history=1)
        return True
    return False
