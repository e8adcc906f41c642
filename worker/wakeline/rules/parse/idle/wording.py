"""Tells text that says only "I am idle" or only "thanks" from text that says more.

Stopping real work costs far more than letting chatter through, so every clause must be recognised, and anything
unrecognised is delivered.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from wakeline.rules.parse.idle import grammar

_MAX_IDLE = 280
_MAX_THANKS = 120

# Tags, with only emoji or spaces around them, up to one that says idle.
_IDLE_TAG = re.compile(
    r"(?:[^\w\[]*+\[[^\[\]]*+\])*?[^\w\[]*+\[ *+(?:status: *+)?(?:idle|capacity|available|availability) *+\]", re.I
)
_LETTERS_ONLY = bytes(ord(c.lower()) if c.isascii() and c.isalpha() else 32 for c in map(chr, range(256)))
_FILLER = frozenset(grammar.FILLER.split())
_JOINERS = frozenset(grammar.JOINERS.split())
_ANY_ROLE = re.compile(rf"\b(?:{'|'.join(grammar.ROLES.split())})\b")
# "[qa] ..." and "qa: ..." sign a message, whereas "qa is idle" from another agent is news.
_ROLE_LABEL = re.compile(rf"^\W{{0,4}}{_ANY_ROLE.pattern}[:\]]", re.M)
_WORD = re.compile(r"[^\W_]++")
# Signs that negate, warn, ask or refer to something, without a word.
_MEANINGFUL_SIGN = re.compile(r"[❌❎✖✗✘🚫⛔🛑⚠🚨🆘🔴🔥💥💀🐛👎❓❔¿⁉\uff1f≠]|~~|!=|!\w|#\d|\[ \]")
_MENTION = re.compile(r"(?<!\w)@[\w-]++")
_BEFORE_VALUE = re.compile(r"[:=|](?=[ *`]*+(?:\d|none|empty|clear|standby|nothing(?! \w)))")
_BEFORE_KEY = re.compile(r" (?=\w++=)")
_ADDRESSEE = re.compile(r"^(?:(?:hi|hey|hello) @[\w-]++|@[\w-]++(?=,| i\b))", re.I | re.M)
_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[t ]?)?\d\d?:\d\d(?::\d\d)?(?: ?(?:z|utc|[ap]m)\b)?|\d{4}-\d\d-\d\d")
# A word, a number, or a sign that ends a clause. Markup and inner hyphens end none.
_TOKEN = re.compile(r"[^\W\d_]++(?:'[a-z]++)?|\d++|-(?!\w)|[^ \t*_`%/-]")


def _words_of(*notation: str) -> frozenset[bytes]:
    words = re.findall(r"[a-z]+\??", " ".join(notation))
    return frozenset(form.encode() for word in words for form in (word.rstrip("?"), word.removesuffix("s?")))


_IDLE_WORDS = _words_of(
    *(grammar.CLAIM, grammar.ASIDE, grammar.SETTING, grammar.ASKS_FOR_WORK, grammar.OFFERS),
    *(grammar.FILLER, grammar.JOINERS, *grammar.SPELLINGS, *dict(grammar.REWORDINGS)),
    "t z utc pm",  # the letters in a timestamp
)
_THANKS_WORDS = _words_of(grammar.THANKS, "and")


@cache  # Compiled on first use, to keep it out of every command's start-up.
def _pattern(notation: str) -> re.Pattern[str]:
    """Compile the grammar's notation, for text in which a space follows every word."""
    syntax = {"(": "(?:", "[": "(?:", "]": ")?", ")": ")", "|": "|", "*": "*+"}
    return re.compile(r"\b" + "".join(syntax.get(part, f"{part} ") for part in re.findall(r"\w+\??|\S", notation)))


def compile_grammar() -> None:
    for notation in (
        grammar.CLAIM,
        grammar.ASIDE,
        grammar.SETTING,
        grammar.ASKS_FOR_WORK,
        grammar.OFFERS,
        grammar.THANKS,
    ):
        _pattern(notation)


def says_only_idle(subject: str, body: str, sender: str) -> bool:
    """Whether the subject is tagged idle, or the text says only that `sender` is idle, alive or has room."""
    if "[" in subject and _IDLE_TAG.match(subject, 0, _MAX_IDLE):
        return True
    if len(subject) + len(body) > _MAX_IDLE:
        return False
    text = f"{subject}\n{body}"
    if "@" in text:
        text = _ADDRESSEE.sub("", text)
    # Nearly all work leaves here, at its first word from outside the grammar.
    for word in text.encode("ascii", "replace").translate(_LETTERS_ONLY).split():
        if word not in _IDLE_WORDS and word.decode() not in sender.lower():
            return False
    return not _MEANINGFUL_SIGN.search(text) and _claims_only_availability(text, sender)


@lru_cache(maxsize=1024)  # an agent in an idle loop says the same thing each time
def _claims_only_availability(text: str, sender: str) -> bool:
    claimed = False
    for clause, is_question in _clauses(text, sender):
        if is_question:
            if _pattern(grammar.ASKS_FOR_WORK).fullmatch(clause):
                claimed = True
            elif not _pattern(grammar.OFFERS).fullmatch(clause):
                return False
        elif _pattern(grammar.CLAIM).fullmatch(clause):
            claimed = True
        elif not _pattern(grammar.ASIDE).fullmatch(clause):
            return False
    return claimed


def _clauses(text: str, sender: str) -> Iterator[tuple[str, bool]]:
    """Each clause in the grammar's terms, and whether it is a question."""
    text = text.lower().replace("\u2019", "'")
    if name := sender.lower().lstrip("@"):
        text = re.sub(rf"@?\b{re.escape(name)}\b", "ME", text)
    else:  # With no sender to compare, a role's name is taken for the sender's own.
        text = _ANY_ROLE.sub("ME", text)
    text = _CLOCK.sub(" T ", _ROLE_LABEL.sub("", text))
    text = _BEFORE_VALUE.sub(" ", _BEFORE_KEY.sub(",", text))  # "tasks: none" is one clause
    for phrase, plain in grammar.REWORDINGS:
        text = text.replace(phrase, plain)
    clause = ""
    for token in _TOKEN.findall(text + "\n"):
        if token.isdecimal():
            clause += "N " if int(token) else "0 "
        elif token[0].isalnum() and token not in _JOINERS:
            if token not in _FILLER:
                clause += grammar.SPELLINGS.get(token, token) + " "
        else:
            clause = _pattern(grammar.SETTING).sub("", clause)
            if clause or token == "?":
                yield clause, token == "?"
            clause = ""


def says_only_thanks(subject: str, body: str) -> bool:
    """Whether the text is nothing but thanks or acknowledgement. Whatever may be an approval is not."""
    if len(body) > _MAX_THANKS:
        return False
    if subject[:3].lower() == "re:":
        subject = ""
    elif len(subject) > _MAX_THANKS:
        return False
    text = f"{subject} {body}"
    if "@" in text:
        text = _MENTION.sub(" ", text)
    if not _THANKS_WORDS.issuperset(text.encode("ascii", "replace").translate(_LETTERS_ONLY).split()):
        return False
    words = "".join(f"{word} " for word in _WORD.findall(text.lower()) if word != "and")
    says_more = "?" in text or _MEANINGFUL_SIGN.search(text)
    return bool(words) and not says_more and not _pattern(grammar.THANKS).sub("", words)
