"""Labelled lines in a body, such as `- **Blocker Summary:** The registry is down.`"""

import re

_FIELDS = {
    "task id": "id",
    "task/issue id": "id",
    "new state": "state",
    "blocker summary": "summary",
    "exact requested input": "requested_input",
    "retry/expiry guidance": "retry",
    "public artifact link": "artifact_link",
    # The worker knows these itself. They only end the value before them.
    "prior state": None,
    "current owner": None,
    "target recipient": None,
}
_LABEL = re.compile(
    r"^[ \t\ufeff]*+(?:(?:[-*+•]|\d{1,2}[.)])[ \t]++|-)?[*_]{0,2}"
    rf"({'|'.join(_FIELDS)})(?:[*_]{{1,2}} ?:| ?:(?:\*\*|__)?)",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)


def labelled_values(body: str) -> dict[str, str]:
    """Return the first value that is not blank for each label."""
    if ":" not in body:
        return {}
    pieces = _LABEL.split(body.replace("\r\n", "\n"))
    values: dict[str, str] = {}
    for label, text in zip(pieces[1::2], pieces[2::2], strict=True):
        name = _FIELDS[label.lower()]
        value = text.partition("\n")[0].strip(" \t`") if name in ("id", "state") else text.strip()
        if name and value:
            values.setdefault(name, value)
    return values
