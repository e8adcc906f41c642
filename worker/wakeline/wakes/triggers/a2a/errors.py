"""What can go wrong in a call to an A2A agent, in words for the operator."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Literal

import httpx
from a2a.client import A2AClientError
from a2a.utils.errors import JSON_RPC_ERROR_CODE_MAP, A2AError, TaskNotFoundError

from wakeline.text import one_line

Kind = Literal[
    "unreachable",  # nothing was sent
    "signed-out",
    "later",
    "refused",  # the agent answered with an error
    "lost",  # it knows no such task
    "unknown",  # it may or may not have the request
]

_NOT_TAKEN = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.InvalidURL, httpx.UnsupportedProtocol)
_LONGEST_WORDS = 2_000


class RemoteError(Exception):
    def __init__(self, kind: Kind, sentence: str, words: str = "", retry_after: float | None = None) -> None:
        """`sentence` is logged, so the agent's own `words`, which may quote a message, stand apart from it."""
        super().__init__(sentence)
        self.kind = kind
        self.sentence = sentence
        self.words = one_line(words, _LONGEST_WORDS)
        self.retry_after = retry_after

    @property
    def cause(self) -> str:
        return f"{self.sentence}\n{self.words}".strip()


class TooLarge(RemoteError):
    """The agent's reply was not read."""


@contextmanager
def explaining(name: str) -> Iterator[None]:
    """Raise whatever goes wrong as a `RemoteError`. `name` starts its sentence."""
    try:
        yield
    except RemoteError:
        raise
    except Exception as error:  # the SDK lets its parsers' errors through
        raise _explained(name, error) from None


def _explained(name: str, error: Exception) -> RemoteError:
    # The SDK's own texts hold the whole URL, which may be a secret.
    cause = error.__cause__ if isinstance(error, A2AClientError) and error.__cause__ else error
    if isinstance(cause, _NOT_TAKEN):
        return RemoteError("unreachable", f"{name} cannot be reached: {cause or 'no connection in time'}.")
    if isinstance(cause, httpx.TimeoutException | TimeoutError):
        return RemoteError("unknown", f"{name} did not answer in time.")
    if isinstance(cause, httpx.HTTPStatusError):
        return _for_status(name, cause.response.status_code)
    if isinstance(cause, httpx.HTTPError):
        return RemoteError("unknown", f"{name} broke off the call: {type(cause).__name__}.")
    if isinstance(cause, TaskNotFoundError):
        return RemoteError("lost", f"{name} knows no such task. It may have been restarted, or `a2a` changed.")
    if isinstance(cause, A2AError):
        code = JSON_RPC_ERROR_CODE_MAP.get(type(cause))
        which = f"the error {code}, {type(cause).__name__}" if code else "an error"
        return RemoteError("refused", f"{name} answered with {which}.", str(cause))
    return RemoteError("unknown", f"{name} gave a reply that is not A2A: {type(cause).__name__}.")


def _for_status(name: str, status: int) -> RemoteError:
    sentence = f"{name} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip() + "."
    if status == HTTPStatus.SERVICE_UNAVAILABLE:
        return RemoteError("unreachable", sentence)
    return RemoteError("unknown" if httpx.codes.is_server_error(status) else "refused", sentence)
