"""How the templates write text, times and diffs. An agent's text never becomes markup."""

import re
from datetime import datetime
from typing import NamedTuple

from markupsafe import Markup, escape

from wakeline.digests.markup import without_colours
from wakeline.text import clip, printable
from wakeline.timestamps import span

LONGEST_SHOWN = 20_000
"""A longer text is cut, with a link to a page of its own."""

_BACKTICKED = re.compile(r"(?<!`)`([^`\n]{1,300})`(?!`)")
_DIFF_OPENINGS = ("--- ", "Writes all of ", "Empties or deletes ")
_CHANGES = {"+": "added", "-": "removed", "@": "hunk"}


class Line(NamedTuple):
    change: str
    text: str


def text(words: str, limit: int = LONGEST_SHOWN) -> str:
    return printable(clip(words, limit))


def sentence(words: str, limit: int = LONGEST_SHOWN) -> Markup:
    """Set what stands in backticks as code."""
    return Markup(_BACKTICKED.sub(r"<code>\1</code>", str(escape(text(without_colours(words), limit)))))


def output(words: str, limit: int = LONGEST_SHOWN) -> str:
    """Keep the end of what a program printed, which is where its error is."""
    return printable(without_colours(words if len(words) <= limit else "…" + words[1 - limit :]))


def short_id(name: str, limit: int = 60) -> str:
    """Cut out the middle, since long ids often differ only at their ends."""
    return printable(name if len(name) <= limit else f"{name[: limit // 2]}…{name[1 - limit // 2 :]}")


def number(amount: int) -> str:
    return f"{amount:,}"


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}" if amount == 1 else f"{amount:,} {noun}s"


def ago(then: datetime, now: datetime) -> str:
    return span((now - then).total_seconds() * 1000)


def deed_lines(deed: str) -> list[Line]:
    """Return every character of a command or a diff, and for a diff, what each line does."""
    is_diff = deed.startswith(_DIFF_OPENINGS)
    lines = printable(deed).splitlines(keepends=True)
    return [Line(_CHANGES.get(line[:1], "") if is_diff else "", line) for line in lines]


def is_web_link(words: str) -> bool:
    return words.lower().startswith(("http://", "https://")) and len(words.split()) == 1
