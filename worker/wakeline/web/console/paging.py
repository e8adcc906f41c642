"""Pages of a long list. Any number in the address leads to the nearest page that exists."""

from collections.abc import Callable
from math import ceil
from typing import Generic, NamedTuple, TypeVar

from fastapi import Request

T = TypeVar("T")


class Paged(NamedTuple, Generic[T]):
    found: T
    parameter: str  # one page may have several lists
    number: int
    last: int


def paged(
    request: Request, fetch: Callable[[int, int], T], total: Callable[[T], int], size: int, parameter: str = "page"
) -> Paged[T]:
    """`fetch` takes a page's number and its size."""
    written = request.query_params.get(parameter, "").strip()[:9]
    number = max(int(written), 1) if written.isdecimal() else 1
    found = fetch(number, size)
    last = max(ceil(total(found) / size), 1)
    if number > last:
        number, found = last, fetch(last, size)
    return Paged(found, parameter, number, last)
