"""Mends a dead letter and sends it through the rules again, for real or as a rehearsal."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from wakeline.client.swarm import Swarm
from wakeline.client.views import Result, as_result, as_text
from wakeline.errors import UsageError
from wakeline.rules.inputs import Control, Replay
from wakeline.rules.parse import decoding
from wakeline.rules.parse.recipients import names_in
from wakeline.rules.refusal import Refusal
from wakeline.rules.roster import Roster
from wakeline.store.dead_letters import StoredLetter
from wakeline_contracts.addresses import ME
from wakeline_contracts.base import Written
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

Changes = Mapping[str, Any] | bytes | None  # values by dotted key, or a whole new envelope


class Replayed(Written):
    dead_letter_id: str
    envelope: str
    result: Result


def send_again(
    swarm: Swarm, letters: Sequence[StoredLetter], changes: Changes, *, wait: float, dry_run: bool
) -> list[Replayed]:
    envelopes = [_mended(letter, changes, swarm.policy.roster) for letter in letters]
    if dry_run:
        # It imports all the rules, which no other command needs.
        from wakeline.client.operator.rehearsal import rehearse

        replies = rehearse(swarm, envelopes)
    else:
        replies = swarm.post(envelopes, wait)
    return [
        Replayed(dead_letter_id=letter.id, envelope=as_text(raw[:MAX_ENVELOPE_BYTES]), result=as_result(reply, None))
        for letter, (raw, _), reply in zip(letters, envelopes, replies, strict=True)
    ]


def _mended(letter: StoredLetter, changes: Changes, roster: Roster) -> tuple[bytes, Control]:
    """Return what to send. It is encoded anew only if keys are set, or if it came as flat fields."""
    raw = letter.envelope
    document = _document(raw, flat=letter.flat)
    claimed = document.get("from") if document else None
    encode_anew = letter.flat
    if isinstance(changes, bytes):
        raw = changes
        document = _document(raw, flat=letter.flat)
    elif changes:
        if document is None:
            raise UsageError(f"Dead letter {letter.id} is not a JSON object, so it has no keys to set; send it anew.")
        for path, value in _readdressed(document, changes, roster).items():
            _set(document, path, value)
        encode_anew = True
    if document is not None and encode_anew:
        raw = msgspec.json.encode(document)

    # A sender that was vouched for stays the sender, unless `from` itself was changed.
    sender = letter.sender or None
    if document is not None and document.get("from") not in (claimed, None):
        sender = None
    return raw, Control(sender=sender, replay=Replay(letter.id, letter.reason, letter.sender, letter.intake_id))


def _document(raw: bytes, *, flat: bool) -> decoding.Document | None:
    try:
        document = decoding.from_json_object(raw)
        if flat and all(type(value) is str for value in document.values()):
            return decoding.from_flat_fields({name.encode(): value.encode() for name, value in document.items()})
    except Refusal:
        return None
    return document


def _readdressed(document: decoding.Document, changes: Mapping[str, Any], roster: Roster) -> Mapping[str, Any]:
    """A new `to` replaces only the names that are no agent's, so that the letter's other recipients still get it."""
    new = changes.get("to")
    if type(new) is not str:
        return changes
    task, names = document.get("task"), names_in(document.get("to"))
    assignee = task.get("assignee") if type(task) is dict else None
    assignees = names_in(assignee)
    wrong = {name for name in [*names, *assignees] if not roster.agent(name) and roster.resolve(name) != ME}
    replaced = wrong or set(names)

    to = list(dict.fromkeys(new if name in replaced else name for name in names)) or [new]
    readdressed = {**changes, "to": to if to[1:] else to[0]}
    return {"task.assignee": new, **readdressed} if replaced.intersection(assignees) else readdressed


def _set(document: decoding.Document, path: str, value: Any) -> None:
    *parents, name = path.split(".")
    for parent in parents:
        if type(document.get(parent)) is not dict:
            document[parent] = {}
        document = document[parent]
    document[name] = value
