"""Tells a short acknowledgement from mail that says more.

Quieting work costs far more than a wasted wake. So it must open with a receipt, each clause must be a receipt or a
promise to attend to something, and no word may ask, approve, object or report.
"""

import re

from wakeline.rules.parse.decoding import json_body
from wakeline.rules.parse.idle.wording import says_only_thanks

LONGEST = 300
FRIENDLY_SIGNS = "👍🙏👌🫡👀🙂😊🙌🎉🚀👋🏻🏼🏽🏾🏿\ufe0f"

_RECEIPT = (
    r"(?:ack(?:ed)?|understood|got it|noted|received|roger(?: that)?|copy that|will do|on it(?: now)?|thanks"
    r"|thank you|confirm(?:ed|ing) receipt|got(?= your))(?: (?:for|on|of|your|task) .*)?|acknowledg(?:ed|ing)\b.*"
    r"|(?:task|assignment|message|request|feedback|shutdown)(?: #?\d+)? (?:received|acknowledged)"
)
# A promise to merge, delete or take over is news, so those verbs are not here.
_DEED = (
    r"(?:check|look|(?:take|have) a look|dig|review|read|investigate|verify|validate|test|(?:re-?)?run|fix|address"
    r"|handle|follow|get (?:started|back)|report|respond|reply|let you know|keep"
    r"|(?:update|ping|message|notify) you)(?: \S+){0,5}"  # a longer topic may hold news
    r"|(?:start|begin|continue|proceed|work|get)(?: (?:on|with|work|working|task|now|right away)\b.*)?"
    r"|(?:wait|stand by)(?: for (?:\w+ ){0,2}(?:tasks?|assignments?|instructions)\b.*)?"
)
_UNDER_WAY = (
    r"(?:i'm |i am )?(?:on it|(?:starting|working|looking|proceeding|continuing) (?:on|into|with|work|task)\b.*"
    r"|(?:starting|checking|reviewing|investigating)(?:.* now)?|(?:shutting down|signing off)(?: now)?"
    r"|(?:standing by|awaiting|waiting for|ready for)(?:(?: .*)? (?:tasks?|assignments?|instructions)(?: #?\d+)?)?)"
)
_CLAUSE = re.compile(
    rf"(?:@[\w-]+ )?(?:{_RECEIPT})|(?:i'll|i will|will|let me) (?:now )?(?:{_DEED})|{_UNDER_WAY}|@[\w-]+|team(?:.lead)?"
)
_OPENS = re.compile(rf"\W{{0,8}}+(?:(?<=@)\S++\W++)?(?:{_RECEIPT})\b")
_SAYS_MORE = re.compile(
    r"[^ -~\n]|[?~]|n't\b|\b(?:no|not|never|but|instead|however|only|except|if|unless|until|when|once|after|before"
    r"|because|since|which|is|are|was|were|has|had|did|it's|i've|can|cannot|could|should|must|needs?|please|yes"
    r"|approv\w+|go.ahead|prod|production|done|complete\w*|fail\w*|broke\w*|block\w*|found|missing|wrong"
    r"|myself|you (?!posted|updated|informed)\w+ed|loss|lost|corrupt\w*|crash\w*"
    r"|for (?!letting|clarifying|confirming|flagging|sharing|sending|checking)\w+ing"
    r"|\w+day|tomorrow|leak\w*|breach\w*|secur\w+|incident|outage|roll.?back"
    r"|(?:drop|delet|remov|wip|merg|deploy|revert|push|forc)\w*)\b"
)
_JOINT = re.compile(r"(,? (?:and then|and|then) |[.,:;](?!\w)|!|\n| - )")
_WHEN_DONE = re.compile(r"\b(?:when|once|as soon as) (?:it's |it is |i'm |i am )?(?:done|ready|finished|complete)\b")
_CONFIRMING = re.compile(r"shutdown_(?:approved|acknowledged)|ack(?:nowledge?ment)?")
_ROUTING_KEYS = frozenset({"type", "requestId", "request_id", "from", "to", "timestamp", "paneId", "backendType"})
_PLAIN = str.maketrans("\u2019\u2013\u2014" + FRIENDLY_SIGNS, "'" + "!" * (2 + len(FRIENDLY_SIGNS)), "\r*`")


def only_acknowledges(subject: str, body: str) -> bool:
    """Whether mail only confirms receipt, names its topic or promises to report."""
    if len(body) > LONGEST or len(subject) > LONGEST:
        return False
    if says_only_thanks(subject, body):
        return True
    subject, lowered = subject.lower(), body.lower()
    opens_with_receipt = _OPENS.match(lowered) or _OPENS.match(subject)
    if not (_is_confirmation(body) or (opens_with_receipt and _promises_only(lowered))):
        return False
    # A subject may name the thread, repeat words of the body, or be an acknowledgement itself.
    repeats_body = set(subject.split()) <= set(re.split(r"[\W_]+", lowered))
    return subject.startswith("re:") or repeats_body or _promises_only(re.sub(r"^\W?ack[:\]]", "ack on", subject))


def _promises_only(text: str) -> bool:
    text = _WHEN_DONE.sub("", text.translate(_PLAIN))
    if _SAYS_MORE.search(text):
        return False
    promised = False  # after "I'll check it and", a bare verb goes on with the promise and is no order
    pieces = _JOINT.split(text)
    for joint, words in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        clause = words.strip(" #-[]")
        promised = clause.startswith(("i'll", "i will", "will", "let me")) or (
            promised and joint.endswith(("and ", "then "))
        )
        if clause and not (_CLAUSE.fullmatch(clause) or (promised and re.fullmatch(_DEED, clause))):
            return False
    return True


def _is_confirmation(body: str) -> bool:
    """Whether the body is a protocol's JSON that confirms, with no words of its own."""
    frame = json_body(body)
    if not (frame and _CONFIRMING.fullmatch(str(frame.get("type")))):
        return False
    return all(key in _ROUTING_KEYS and " " not in str(value) for key, value in frame.items())
