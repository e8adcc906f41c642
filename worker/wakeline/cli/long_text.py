"""A move's text, from an argument, a file or standard input."""

import codecs
from pathlib import Path
from typing import Annotated

import typer

from wakeline.cli.options import STANDARD_INPUT, open_input
from wakeline.errors import UsageError
from wakeline_contracts.limits import MAX_ENVELOPE_BYTES

TextFile = Annotated[
    Path | None, typer.Option("--file", metavar="PATH", help="Take the text from this file; - is standard input.")
]

_MOST_READ = 2 * MAX_ENVELOPE_BYTES + len(codecs.BOM_UTF8)  # room for a CR before each LF


def text_or_file(text: str, file: Path | None) -> str:
    """Return the text that was given in either way. A text that is only `-` stands for `--file -`."""
    if file is None:
        return read_text(STANDARD_INPUT) if text == "-" else text
    if text:
        raise UsageError("Give the text either as an argument or with --file, not both.")
    return read_text(file)


def read_text(file: Path) -> str:
    """Return a file's text, the same whichever editor saved it. Raises UsageError if no message could carry it."""
    name = "Standard input" if file == STANDARD_INPUT else str(file)
    with open_input(file) as stream:
        try:
            raw = stream.read(_MOST_READ + 1)
        except OSError as error:
            raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
    raw = raw.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if len(raw) >= MAX_ENVELOPE_BYTES:
        raise UsageError(f"{name} is too large: a whole message is at most 1 MiB. Send a summary and a link.")
    try:
        text = raw.decode()
    except UnicodeDecodeError:
        raise UsageError(f"{name} is not UTF-8 text; save it in that encoding, or send a link.") from None
    if "\0" in text:
        raise UsageError(f"{name} is not UTF-8 text: it holds NUL bytes. Save it in that encoding, or send a link.")
    if not text.strip():  # most likely the command before the pipe failed, and a move cannot be taken back
        raise UsageError(f"{name} is empty, so nothing was sent.")
    return text.rstrip("\n")
