"""Keeps an agent's words from acting as markup, in a chat or a terminal."""

import re

# Chat services read these as mentions and as links under another name.
_CHAT_MARKUP = re.compile(
    r"""
      <(?=[!@#]|\w+:|users/)                     # <!channel>, <@user>, <#room>, <https://there|here> and <users/all>
    | @(?=(?:everyone|here|channel|all|room)\b)
    | \](?=\()                                   # [here](https://there)
    """,
    re.VERBOSE,
)
# The same, without what only looks like it in source code, such as <!DOCTYPE, <svg:path> and handlers[0](event).
_CERTAIN_MARKUP = re.compile(
    r"""
      <(?=!(?:channel|here|everyone|group|subteam)\b|[@#][!&]?\w|users/|\w+:[^\s<>|]*+\|)
    | (?<!\w)@(?=(?:everyone|here|channel|all|room)\b)
    | \](?=\(\s*<?\w+://)
    """,
    re.VERBOSE,
)
_BROKEN = "\\g<0>\N{ZERO WIDTH SPACE}"
_COLOUR_CODE = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B)")


def inert(text: str) -> str:
    """Break chat markup with a space that nobody sees, so that an agent cannot page a channel or disguise a link."""
    return _CHAT_MARKUP.sub(_BROKEN, text)


def inert_prompt(text: str) -> str:
    """Like `inert`, for a text from which a model may copy code."""
    return _CERTAIN_MARKUP.sub(_BROKEN, text)


def without_colours(text: str) -> str:
    """Drop the colour and cursor codes of a pasted log."""
    return _COLOUR_CODE.sub("", text)
