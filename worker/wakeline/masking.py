"""Hides secrets in what an agent prints or reports, before other agents and the operator's chat read it."""

import codecs
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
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
_URL_PASSWORD = re.compile(r"""(://[^\s:/?#"'<>]*+:)[^\s/?#"<>]+(?=@)""")
# A variable that is one URL leaves no doubt where the password ends, so there it may hold any character.
_WHOLE_URL = re.compile(r"(?P<start>[\w+.-]+://[^\s:/]*):(?!\d+[/?])(?P<password>\S+)@[^\s@]*")
_URL_TOKEN = re.compile(r"(://)[\w-]{16,}(?=@)")  # in place of a user and a password, as Git remotes have it
_QUERY_PASSWORD = re.compile(r"""([?&]\w{0,20}password=)[^\s&"'<>]+""")
_PLAIN_URL = re.compile(
    r"://[\w.%+:-]++@|[?&]\w{0,20}password=[\w.%+-]+|wkl_[\w-]{43}"
)  # a shell reads nothing into it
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
            url = _WHOLE_URL.fullmatch(value)
            if url and url["password"] not in url["start"]:  # as in postgres:postgres@, where it is no secret
                values += [url["password"], unquote(url["password"])]
        spellings = {spelling for value in values for spelling in _spellings(value)}
        long_enough = [each for each in spellings if len(each) >= _SHORTEST and not parse_state(each)]
        self._secrets = sorted(long_enough, key=len, reverse=True)  # one may contain another

    def fingerprints(self, salt: str) -> dict[str, int]:
        """Return each secret's hash and length, which can be kept on disk."""
        return {_fingerprint(secret, salt): len(secret) for secret in self._secrets}

    def recall(self, fingerprints: dict[str, int], salt: str, raw: bytes) -> None:
        """Learn those secrets of an earlier mask that are in `raw`. The environment may have changed since."""
        own, text = self.fingerprints(salt), raw.decode(errors="replace")
        for length in {length for fingerprint, length in fingerprints.items() if fingerprint not in own}:
            stretches = (text[start : start + length] for start in range(len(text) - length + 1))
            for found in {stretch for stretch in stretches if _fingerprint(stretch, salt) in fingerprints}:
                self._secrets.append(found)
                with suppress(ValueError):
                    self._secrets.append(json.loads(f'"{found}"'))
        self._secrets.sort(key=len, reverse=True)

    def command(self, text: str) -> str:
        """Mask a command that a person is to approve. No command can be shaped so that this hides what it does."""
        return _PLAIN_URL.sub(lambda url: self.text(url[0]), self._known(text))

    def _known(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def text(self, text: str) -> str:
        text = _URL_PASSWORD.sub(rf"\1{MASK}", self._known(text))
        text = _URL_TOKEN.sub(rf"\1{MASK}", text)
        if "password=" in text:  # far quicker than the search
            text = _QUERY_PASSWORD.sub(rf"\1{MASK}", text)
        return _WAKELINE_TOKEN.sub(MASK, text)

    def envelope(self, raw: bytes) -> bytes:
        """Mask an envelope's text, but not its ids, states and addresses. One with no secret keeps its bytes."""
        try:
            document = msgspec.json.decode(raw.removeprefix(codecs.BOM_UTF8))
            masked = self._value(document, steers=True)
            return raw if masked == document else msgspec.json.encode(masked)
        except (ValueError, RecursionError):  # it will be a dead letter, which the operator reads
            return self.text(raw.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def _value(self, value: Any, *, steers: bool = False) -> Any:
        """`steers` says that this is the envelope, its task, or a part of that whose keys Wakeline reads."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if not isinstance(value, dict):
            return value
        masked = {}
        for key, item in value.items():
            spelling = re.sub(r"[\s_.-]", "", key).lower() if steers else ""
            if _STEERING_KEY.fullmatch(spelling) and not isinstance(item, dict):
                masked[key] = item
            else:
                masked[self.text(key)] = self._value(item, steers=spelling in ("task", "status", "blocker"))
        return masked


def _spellings(secret: str) -> list[str]:
    """A secret may be printed as JSON, by Python or by a shell, and output is masked line by line."""
    escaped = [json.dumps(secret)[1:-1], repr(secret)[1:-1], re.sub(r'(["$`\\])', r"\\\1", secret)]
    return [secret.strip(), *escaped, *(line.strip() for line in secret.splitlines())]


def _fingerprint(secret: str, salt: str) -> str:
    return sha256(f"{salt}{secret}".encode(errors="replace")).hexdigest()
