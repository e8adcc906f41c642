"""Three pairs of agents that react: each says something only in an episode, and only to what that episode was given."""

import random
from collections.abc import Callable
from typing import NamedTuple

TURN = 20
"""The seconds that an episode takes. A round is shorter than the least spacing, so that any spacing shows."""
PIPELINE_TASKS = 40
FINDINGS = [
    "The retry loop never sleeps between attempts.",
    "`parse_row` drops the last column when a line has no newline.",
    "The cache key leaves out the tenant.",
    "Dates are compared as strings in the export.",
    "The connection is not closed when the query raises.",
    "An empty file makes the progress bar divide by zero.",
    "The migration has no way back.",
    "The API token is written to the debug log.",
    "Pagination skips a row at each page boundary.",
    "Prices are summed as floats.",
    "The temporary folder stays behind after a timeout.",
    "Two uploads with one name overwrite each other.",
    "The index on `orders` has its columns in the wrong order.",
    "A 429 is treated as a permanent failure.",
    "The default for `--limit` differs from its help text.",
    "The lock is released before the write is flushed.",
    "Names with accents sort after Z.",
    "The health check passes while the database is down.",
    "The new test depends on the machine's time zone.",
    "The changelog does not mention the renamed flag.",
]
# A bare "Thanks!" wakes nobody, which would end the loop at once. Each of these might be an approval, and so wakes.
_OPENINGS = ["Sounds good!", "Perfect.", "Agreed.", "Great, likewise!", "Absolutely.", "Wonderful!", "Yes, indeed."]
_CLOSINGS = [
    "Talk soon.",
    "Glad to hear it.",
    "Always a pleasure.",
    "Have a lovely afternoon.",
    "It was great working with you.",
    "You have been a huge help.",
    "Looking forward to the next one.",
]


class Conversation(NamedTuple):
    name: str
    opening: dict
    reply: Callable[[str, str | None], dict | None]
    """From an agent, and the id of the task that it was woken about if any, to what it says."""

    @property
    def agents(self):
        return self.opening["from"], self.opening["to"]


def pipeline():
    def assignment(number):
        task = {"id": f"shard-{number}", "state": "submitted"}
        return {"from": "@lead", "to": "@hand", "body": "Import the next shard.", "task": task}

    def reply(agent, task_id):
        if agent == "@hand":
            return {"from": agent, "to": "@lead", "body": "Done.", "task": {"id": task_id, "state": "completed"}}
        number = int(task_id.removeprefix("shard-"))
        return assignment(number + 1) if number < PIPELINE_TASKS else None

    return Conversation("pipeline", assignment(1), reply)


def review():
    findings = iter(FINDINGS)

    def reply(agent, _):
        if agent == "@author":
            return {"from": agent, "to": "@reviewer", "body": "Fixed."}
        finding = next(findings, None)
        return finding and {"from": agent, "to": "@author", "body": finding}

    return Conversation("review", {"from": "@author", "to": "@reviewer", "body": "Please review #31."}, reply)


def acknowledgement_loop():
    rng = random.Random(1)

    def reply(agent, _):
        body = f"{rng.choice(_OPENINGS)} {rng.choice(_CLOSINGS)}"
        return {"from": agent, "to": "@bob" if agent == "@alice" else "@alice", "body": body}

    return Conversation("acknowledgement loop", {"from": "@alice", "to": "@bob", "body": "The release is out."}, reply)


CONVERSATIONS = (pipeline, review, acknowledgement_loop)


def episodes_under_a_mailbox(conversation, seconds):
    """Count the episodes that start within `seconds`, when every message wakes its recipient at once."""
    envelope, episodes = conversation.opening, 0
    while envelope and episodes * TURN < seconds:
        envelope = conversation.reply(envelope["to"], envelope.get("task", {}).get("id"))
        episodes += 1
    return episodes
