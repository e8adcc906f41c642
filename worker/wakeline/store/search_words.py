"""Finds words in text, in any letter case. Python's own folding is several times slower outside ASCII."""

from unicodedata import combining

from stringzilla import contains, utf8_find_denormalized, utf8_norm, utf8_uncased_fold

from wakeline.rules.records import encode

_TWICE_DOTTED = "i\u0307".encode()  # what Turkish `İ` folds to


class SearchWords:
    """Words that must all be there. Each may be part of a longer one."""

    def __init__(self, text: str) -> None:
        self._words = [_caseless(word.encode(errors="replace")) for word in text.split()]
        # In JSON, an accent that opens a word could join the letter of an escape before it, such as `\n`.
        safe = [word for word in map(bytes.decode, self._words) if not combining(word[0])]
        self._as_in_json = [encode(word)[1:-1] for word in safe]

    def are_in(self, text: str) -> bool:
        return _has_all(text.encode(), self._words)

    def may_be_in(self, record: bytes) -> bool:
        """Rule out a stored record without decoding it."""
        return _has_all(record, self._as_in_json)


def _has_all(utf8: bytes, words: list[bytes]) -> bool:
    text = _caseless(utf8)
    for word in words:  # noqa: SIM110 - a generator would cost more than the search
        if not contains(text, word):
            return False
    return True


def _caseless(utf8: bytes) -> bytes:
    """`STRASSE` and `Straße` come out the same, and so do the two ways of writing `é`."""
    text: bytes = utf8_uncased_fold(utf8)
    if contains(text, _TWICE_DOTTED):
        text = text.replace(_TWICE_DOTTED, b"i")
    if utf8_find_denormalized(text, "NFC") is not None:  # asking is far quicker than doing
        text = utf8_norm(text, "NFC")
    return text
