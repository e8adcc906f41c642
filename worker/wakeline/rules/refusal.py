"""The one way in which a rule says no."""

from wakeline_contracts.receipt import Reason


class Refusal(Exception):
    """Raised before anything changes. `detail` is one sentence that names the cause and the fix."""

    def __init__(self, reason: Reason, detail: str, *, mendable: bool = True) -> None:
        self.reason = reason
        self.detail = detail
        self.mendable = mendable  # if it is not, its sender is told without being woken


def internal_error() -> Refusal:
    detail = "Handling the message hit a bug in Wakeline; see the worker's log, and replay it once that is mended."
    return Refusal("internal-error", detail)
