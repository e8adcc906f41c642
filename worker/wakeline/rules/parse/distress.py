"""Signs that a sender is stuck, outside the task's own state.

Only structure counts: a key's value, a message's type, a tag that opens its subject. Prose is never guessed at, since
most mail that mentions being blocked is about something else.
"""

import re
from typing import Any

from wakeline.rules.parse.decoding import Document, json_body
from wakeline.rules.parse.spelling import LONGEST_KEYWORD, keyword, squeezed
from wakeline.rules.parse.task import has_question, says_something
from wakeline_contracts.states import DISTRESS, parse_state

_STATE_LIKE = re.compile(r"(?!expected|prior|prev|old|from|last)\w*stat(?:e|us)?|idlereason|outcome|phase|type|kind")
# Not states, but what agents write in their place.
_TROUBLE = re.compile(
    r"stuck|blocker|error(?:ed)?|fail(?:ure|ing)?|crashed"
    r"|(?:needs?|awaiting|waiting(?:for|on)|requires)(?:user|human)?(?:input|help|auth|approval|permission|user|human)"
    r"|\w*(?:permission|approval)(?:request|prompt)|taskfailed"
)
_WAITING = r"(?:blocked|blocker|stuck|(?:input|auth)[ _-]required|needs[ _-]input)"
_OPENS_WAITING = re.compile(rf"\W*+(?:task[ _.-]?)?(?:{_WAITING}(?![a-z])|failed:)", re.IGNORECASE)  # blocked_on_review
_BLOCKED_SUBJECT = re.compile(
    rf"""
    (?: [^\w\[]*+ \[ [^\[\]]*+ \] )*?  [^\w\[]*+    # other tags, emoji and markup
    (?: \[ \s*+ (?:task\ )? {_WAITING} \s*+ [\]:]   # [blocked]
      | (?:status:\s*+)? {_WAITING} [*_\s]*+ (?: [:\u2013\u2014!] | -\s | on\s | $ )  # BLOCKED:, Blocked on
      | task \s++ (?:\S++\ (?:is\ )?)? blocked \b   # Task blocked, Task #12 is blocked
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FENCED = re.compile(r"\s*+```(?:json)?([^`]*+)```\s*+", re.IGNORECASE)
_LONGEST_OPENING = 200
_WRAPPERS = frozenset({"", "value", "name", "code"})
_RESULTS = frozenset({"artifacts", "history"})  # an A2A task's output and past, which say nothing of how it stands


def has_blocked_subject(subject: str) -> bool:
    found = _BLOCKED_SUBJECT.match(subject, 0, _LONGEST_OPENING)
    if found is None or "[resolved]" in found[0].lower():
        return False
    rest = subject[found.end() : _LONGEST_OPENING]
    return not any(map(str.isalnum, rest)) or says_something(rest)  # BLOCKED: none


def key_in_body(body: str) -> str | None:
    """Like `key_in`, for a body that is JSON."""
    if "{" not in body:
        return None
    fenced = _FENCED.fullmatch(body)
    document = json_body(fenced[1] if fenced else body)
    return key_in(document) if document else None


def key_in(node: Document | list[Any], under: str | None = None) -> str | None:
    """Return a key, at any depth, that says that someone is stuck or has failed.

    `under` is the state-like key that holds `node`, as in `"status": ["blocked"]`.
    """
    for key, value in node.items() if type(node) is dict else (("", item) for item in node):
        name = squeezed(key)
        state_key = key if _STATE_LIKE.fullmatch(name) else None
        if name in _WRAPPERS:
            state_key = under
        if type(value) is str and state_key and _is_trouble(value):
            return state_key
        if (name in ("blocker", "blockers") and _is_a_blocker(value)) or (
            value is True and _is_trouble(name.removeprefix("is"))
        ):
            return key
        if isinstance(value, dict | list) and key not in _RESULTS and (found := key_in(value, state_key)):
            return found
    return None


def _is_a_blocker(value: Any) -> bool:
    return has_question(value) and says_something(value)


def _is_trouble(value: str) -> bool:
    if _OPENS_WAITING.match(value, 0, LONGEST_KEYWORD):
        return True
    return parse_state(value) in DISTRESS or _TROUBLE.fullmatch(keyword(value)) is not None
