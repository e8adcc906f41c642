"""Exit codes. docs/commands.md lists them."""

from wakeline.errors import NotFound, Refused, UsageError, WakelineError

REFUSED = 1
USAGE = 2
UNREACHABLE = 3
UNANSWERED = 4


def code_for(error: WakelineError) -> int:
    if isinstance(error, Refused | NotFound):
        return REFUSED
    return USAGE if isinstance(error, UsageError) else UNREACHABLE
