"""An agent's own question, which the protocol sends as a form, as a blocker."""

from typing import NamedTuple

from wakeline.wakes.triggers.acp.session import Json
from wakeline_contracts.limits import MAX_OPTION_CHARS, MAX_OPTIONS


class Question(NamedTuple):
    text: str
    options: list[str]


def question_of(form: Json) -> Question:
    """One choice gives the options. A form with more is written out, to be answered in words."""
    message = str(form.get("message") or "").strip()
    fields = ((form.get("requestedSchema") or {}).get("properties") or {}).items()
    choices = {name: found for name, field in fields if (found := _choices(field))}

    options: list[str] = []
    if len(choices) == 1:
        (offered,) = choices.values()
        if len(offered) <= MAX_OPTIONS and max(map(len, offered)) <= MAX_OPTION_CHARS:
            options = list(offered)

    lines = [message]
    for name, field in fields:
        offered = choices.get(name, {})
        is_only_for_other_answers = choices and not offered and name.startswith(tuple(choices))
        label = str(field.get("description") or field.get("title") or name)
        if not (
            is_only_for_other_answers or label == message or (options and offered and not field.get("description"))
        ):
            lines.append(label)
        lines += [
            f"- {title}: {meaning}" if meaning else f"- {title}"
            for title, meaning in offered.items()
            if meaning or not options
        ]
    return Question("\n".join(filter(None, lines)) or "It did not say what it needs.", options)


def _choices(field: Json) -> dict[str, str]:
    """Return each choice's title, with what it means."""
    if field.get("type") == "boolean":
        return {"Yes": "", "No": ""}
    schema = field.get("items") or field
    found = {str(value): "" for value in schema.get("enum") or ()}
    for choice in schema.get("oneOf") or schema.get("anyOf") or ():
        found[str(choice.get("title") or choice.get("const"))] = str(choice.get("description") or "")
    return found
