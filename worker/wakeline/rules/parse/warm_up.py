"""Builds what parsing would build on first use. It is put off so that commands start quickly."""

from wakeline.rules.parse.idle import wording
from wakeline_contracts.envelope import ENVELOPE


def warm_up() -> None:
    """This takes a fifth of a second, which the first idle message would otherwise cost every message behind it."""
    ENVELOPE.rebuild()
    wording.compile_grammar()
