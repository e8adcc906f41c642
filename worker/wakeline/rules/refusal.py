"""The one way in which a rule says no."""

from wakeline_contracts.receipt import Reason


class Refusal(Exception):
    """Raised before anything changes. `detail` is one sentence that names the cause and the fix."""

    def __init__(self, reason: Reason, detail: str) -> None:
        self.reason = reason
        self.detail = detail
