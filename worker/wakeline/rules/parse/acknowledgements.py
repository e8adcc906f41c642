"""Tells mail that only acknowledges, or is only polite, from mail that says more.

Quieting work costs far more than a wasted wake, so every clause must be a receipt or a promise. Anything else wakes.
"""

import json
import re
from functools import cache

from wakeline.rules.parse.idle.wording import says_only_thanks

_LONGEST = 400
_CONFIRMING_TYPES = ("shutdown_approved", "shutdown_acknowledged", "ack", "acknowledgement", "acknowledgment")
_PROTOCOL_KEYS = frozenset({"type", "requestId", "request_id", "from", "to", "timestamp", "paneId", "backendType"})

# A topic is a few nouns. These words would make it a report, a condition, a request or a verdict.
_SAYS_MORE = (
    "i|we|you|is|are|was|were|has|have|had|does|did|will|would|can|cannot|could|should|must|may|might|needs?|please"
    "|no|not|never|nothing|none|without|but|instead|only|except|rather|and|or|then|so|still|already|later|tomorrow"
    "|if|unless|until|when|once|after|before|because|since|as|while|why|which|that|done|complete|ready|down|broken?"
    r"|fails|pass(?:es)?|works|looks|ok|yes|good|fine|wrong|lgtm|go|go-ahead|approv\w+|urgent|prod|production|\w\w+ed"
)
_ARTICLE = "the|an?|your|my|this|these|those"
_LINK = "on|in|into|at|of|for|with|to|about"
_NOUN = rf"(?!(?:{_SAYS_MORE}|{_ARTICLE}|{_LINK})(?!\S))[a-z0-9#/][a-z0-9#/._-]*+"
_THING = rf"(?:(?:(?:{_ARTICLE}) (?:[a-z]+ed )?)?{_NOUN}(?: {_NOUN}){{0,3}}|this|that)"
_TOPIC = rf"(?: (?:(?:{_LINK}) )?{_THING}(?: (?:{_LINK}|and(?= the )) {_THING})?)?"

_RECEIPT = (
    rf"(?:acked|acknowledged|acknowledging|thanks for|thank you for){_TOPIC}"
    rf"|(?:ack|understood|noted|received)(?= on | your | task |$){_TOPIC}"  # "Received a 500" is news
    rf"|(?:task|assignment|message|shutdown)(?: {_NOUN})? (?:acknowledged|received)|(?:i'm )?on it(?: now)?|will do"
)
# Only attending to something and reporting on it. A promise to merge, delete or take over is news.
_DEED = (
    "(?:check|look|(?:take|have) a look|dig|review|read|investigate|verify|validate|test|(?:re-?)?run|fix|address"
    "|handle|follow|start|begin|continue|work|get started|report|get back to you|let you know|keep (?:it|that) in mind"
    rf"|(?:update|ping|message|notify) you|keep you (?:posted|updated)){_TOPIC}"
    "(?: (?:when|once|as soon as) (?:(?:it's |it is |i'm )?(?:done|ready|finished|complete)|i have results))?"
)
_PROMISE = (
    rf"(?:i'll|i will|will) {_DEED}(?: (?:and then|and|then) {_DEED}){{0,2}}"
    # "Starting the server hangs" is a report, so a verb in -ing needs a word that marks it as the sender's doing.
    rf"|(?:i'm |i am )?(?:starting|working(?= on)|looking|checking|reviewing|investigating)"
    rf"(?=$| (?:on|into|work|task)\b|.* now$){_TOPIC}"
    r"|(?:standing by|(?:i'll|will) stand by)(?: for (?:\w+ ){0,2}(?:tasks?|assignments?|instructions))?"
    "|(?:shutting down|signing off)(?: now)?"
)

_OPENS_WITH_RECEIPT = re.compile(
    r"\W{0,8}+(?:(?<=@)[\w-]++\W{1,8}+)?(?:ack|understood|got it|noted|received|roger|copy that|will do|on it|thank"
    r"|(?:task|assignment|message|shutdown) (?:\S++ )?(?:ack|received))",
    re.I,
)
_FRIENDLY_SIGNS = "👍🙏👌🫡👀🙂😊🙌🎉🚀👋🏻🏼🏽🏾🏿\ufe0f"
_CLAUSE_END = re.compile(rf"[.:](?!\S)|,(?! and | then )|[!;\r\n—\u2013{_FRIENDLY_SIGNS}]| --? | and (?=i'll |will )")
_MARKUP = re.compile(r"[*`\[\],]|^ *(?:#+|-) ")
_ADDRESSEE = re.compile(r"@[\w-]+|team(?:[ -]lead)?")
_WORD = re.compile(r"[^\W_]+")

_POLITE = (
    "thanks thank thx ty cheers appreciate appreciated welcome pleasure glad happy sorry anytime"
    " ok okay yes yep yeah sure agreed agree absolutely indeed exactly alright right noted understood acknowledged got"
    " good great perfect excellent awesome nice cool wonderful fantastic brilliant fine sounds looks makes sense lgtm"
    " hi hello bye goodbye talk speak see soon later luck best regards day likewise same here well will do"
    " helpful hear kind words support team everyone plan so very much really again too always"
    " i m ll we you re your my me it s that this is was a an the and for to of with at as all have like lot many be"
)
_POLITE_WORDS = frozenset({"", *_POLITE.split()})
# Names, and phrases whose words are content when they stand alone, as "No" and "Help" are.
_NAME_OR_IDIOM = re.compile(
    r"@[\w-]+|(?<=, )[A-Z][a-z]+(?=[.!]|$)"
    r"|(?i:no (?:problem|worries)|(?:to|the|your) help|take care|(?:good|great|nice|excellent) (?:work|job))"
)
_BETWEEN_WORDS = re.compile(rf"\+1|[\s.,:;!'\u2019()*—\u2013❤{_FRIENDLY_SIGNS}-]+")  # any other sign is content


def only_acknowledges(subject: str, body: str) -> bool:
    """Whether the mail only confirms receipt, names its topic or promises to report. What may approve does not."""
    if len(body) > _LONGEST:
        return False
    if says_only_thanks(subject, body):
        return True
    # Nearly all work leaves here. With no receipt before it, a promise is unasked for, and so is news.
    if _OPENS_WITH_RECEIPT.match(body) or _OPENS_WITH_RECEIPT.match(subject):
        return (_receipts_and_promises(body) or _is_confirmation(body)) and _adds_nothing(subject, body)
    return "{" in body and _is_confirmation(body) and _adds_nothing(subject, body)


def only_courtesy(subject: str, body: str) -> bool:
    """Whether the text has nothing but politeness and agreement. It may be an approval, so never quiet mail by this."""
    if only_acknowledges(subject, body):
        return True
    text = body if _is_reply(subject) else f"{subject}\n{body}"
    if len(text) > _LONGEST:
        return False
    return _POLITE_WORDS.issuperset(_BETWEEN_WORDS.split(_NAME_OR_IDIOM.sub("", text).lower()))


def _is_reply(subject: str) -> bool:
    return subject[:3].lower() == "re:"


def _adds_nothing(subject: str, body: str) -> bool:
    """Whether the subject is the other side's, repeats words of the body, or is itself an acknowledgement."""
    if _is_reply(subject):
        return True
    if len(subject) > _LONGEST:
        return False
    repeats = set(re.split("[ _]", subject.lower())) <= {"", *_WORD.findall(body.lower())}
    return repeats or _receipts_and_promises(re.sub("(?i)^ack:", "acked", subject))


def _receipts_and_promises(text: str) -> bool:
    for part in _CLAUSE_END.split(text.lower().replace("\u2019", "'").replace("*", "")):
        clause = " ".join(_MARKUP.sub("", part).split())
        if not clause.isascii():  # `says_only_thanks` overlooks a warning sign
            return False
        if clause and not (_clause().fullmatch(clause) or says_only_thanks("", clause) or _ADDRESSEE.fullmatch(clause)):
            return False
    return True


@cache  # Compiled on first use, to keep it out of every command's start-up.
def _clause() -> re.Pattern[str]:
    return re.compile(f"{_RECEIPT}|{_PROMISE}")


def _is_confirmation(body: str) -> bool:
    """Whether the body is a protocol's JSON that confirms, with no words of its own."""
    try:
        frame = json.loads(body)
    except ValueError:
        return False
    return (
        type(frame) is dict
        and frame.get("type") in _CONFIRMING_TYPES
        and all(key in _PROTOCOL_KEYS and " " not in str(value) for key, value in frame.items())
    )
