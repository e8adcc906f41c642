"""Hides secrets in what an agent prints or reports, before other agents and the operator's chat read it."""

import codecs
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

import msgspec

from wakeline_contracts.states import parse_state

MASK = "[masked]"
_SHORTEST = 8  # a shorter value is too likely to be an ordinary word

_SECRET_NAME = re.compile(
    r"SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|TOKEN(?!S|IZ)|KEYS?(?:_|$)|_PWD$"
    r"|(?:^|_)(?:PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|WEBHOOK)(?:_|$)",
    re.IGNORECASE,
)
_NAMES_A_PLACE = re.compile(r"_(?:FILE|PATH|DIR|SOCK)$", re.IGNORECASE)
# Each starts with a literal, which keeps the search fast.
_URL_PASSWORD = re.compile(r"""(://[^\s:/"'<>]*+:)([^\s/"<>]+)(?=@)""")
_QUERY_PASSWORD = re.compile(r"""(password=)(?:(?<=[?&_]password=))([^\s&"'<>]+)""")
_WAKELINE_TOKEN = re.compile(r"wkl_[\w-]{43}")

# Keys whose values steer a message, without their separators and letter case. They are never masked.
_STEERING_KEY = re.compile(
    r"from|to|cc|assignee|priority|inreplyto|retryof|waitingon|expectedblock|expiresat|timestamp"
    r"|(?:task|message|context)?id|(?:new|expected(?:current)?)?state"
)


def is_secret_name(variable: str) -> bool:
    return bool(_SECRET_NAME.search(variable)) and not _NAMES_A_PLACE.search(variable)


class Mask:
    """Knows the values of secret-named variables and any other secrets that it is given, and the look of a password."""

    def __init__(self, variables: Iterable[tuple[str, str]], secrets: Iterable[str] = ()) -> None:
        values = list(secrets)
        for name, value in variables:
            if is_secret_name(name):
                values.append(value)
            for _, password in _URL_PASSWORD.findall(value):
                values += [password, unquote(password)]
        spellings = {spelling for value in values for spelling in _spellings(value)}
        long_enough = [each for each in spellings if len(each) >= _SHORTEST and not parse_state(each)]
        self._secrets = sorted(long_enough, key=len, reverse=True)  # one may contain another

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        text = _URL_PASSWORD.sub(rf"\1{MASK}", text)
        text = _QUERY_PASSWORD.sub(rf"\1{MASK}", text)
        return _WAKELINE_TOKEN.sub(MASK, text)

    def envelope(self, raw: bytes) -> bytes:
        """Mask an envelope's text, but not its ids, states and addresses. One with no secret keeps its bytes."""
        try:
            document = msgspec.json.decode(raw.removeprefix(codecs.BOM_UTF8))
            masked = self._value(document)
            return raw if masked == document else msgspec.json.encode(masked)
        except (ValueError, RecursionError):  # it will be a dead letter, which the operator reads
            return self.text(raw.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, dict):
            return {key: item if _steers(key, item) else self._value(item) for key, item in value.items()}
        return value


def _steers(key: str, value: Any) -> bool:
    return not isinstance(value, dict) and bool(_STEERING_KEY.fullmatch(re.sub(r"[\s_.-]", "", key).lower()))


def _spellings(secret: str) -> list[str]:
    """A secret may be printed as JSON, and output is masked line by line."""
    return [secret.strip(), json.dumps(secret)[1:-1], *(line.strip() for line in secret.splitlines())]
