"""Tells politeness from content, for the brake on loops. It may be an approval, so it never stops or quiets mail."""

import re

from wakeline.rules.parse.acknowledgements import FRIENDLY_SIGNS, LONGEST, only_acknowledges

_POLITE = (
    "thanks thank thx ty cheers appreciate appreciated welcome pleasure glad happy sorry anytime"
    " ok okay yes yep yeah sure agreed agree absolutely indeed exactly alright right noted understood acknowledged got"
    " good great perfect excellent awesome nice cool wonderful fantastic brilliant fine sounds looks makes sense lgtm"
    " hi hello bye goodbye talk speak see soon later luck best regards day likewise same here well will do"
    " helpful hear kind words support team everyone plan so very much really again too always"
    " i m ll we you re your my me it s that this is was a an the and for to of with at as all have like lot many be"
)
_POLITE_WORDS = frozenset({"", *_POLITE.split()})
_OPENING_WORDS = _POLITE_WORDS | {"no", "take"}  # as in the idioms below
# Names, and phrases whose words are content when they stand alone, as "No" and "Help" are.
_NAME_OR_IDIOM = re.compile(
    r"@[\w-]+|(?<=, )[A-Z][a-z]+(?=[.!]|$)"
    r"|(?i:no (?:problem|worries)|(?:to|the|your) help|take care|(?:good|great|nice|excellent) (?:work|job))"
)
_BETWEEN_WORDS = re.compile(rf"\+1|[\s.,:;!'\u2019()*—\u2013❤{FRIENDLY_SIGNS}-]+")  # any other sign is content


def only_courtesy(subject: str, body: str) -> bool:
    """Whether the text has nothing but politeness and agreement."""
    if len(body) > LONGEST:
        return False
    text = body if subject[:3].lower() == "re:" else f"{subject}\n{body}"
    if len(text) > LONGEST:
        return False
    first_word = text.partition(" ")[0].strip().lower()
    if first_word.isalpha() and first_word not in _OPENING_WORDS:  # nearly all content leaves here
        return only_acknowledges(subject, body)
    words = _BETWEEN_WORDS.split(_NAME_OR_IDIOM.sub("", text).lower())
    return _POLITE_WORDS.issuperset(words) or only_acknowledges(subject, body)
