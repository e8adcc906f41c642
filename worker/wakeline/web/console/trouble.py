"""An error as a browser gets it: a note beside the form that was sent, or a page that recovers by itself."""

from contextlib import suppress

from fastapi import Request, Response

from wakeline.errors import WakelineError
from wakeline.web.caller import operator_of
from wakeline.web.console.pages import go_to, here, is_from_script, note, render_with, with_query

_TITLES = {404: "Not found", 405: "Not found", 503: "Redis does not answer"}
_PLAINER = {
    "Not Found": "There is no such page.",
    "Method Not Allowed": "There is no such page.",
}


def show(request: Request, status: int, detail: str) -> Response:
    if status == 401 and request.method == "GET":
        return go_to(request, with_query("/login", next=here(request)))
    if status == 401:
        detail = "You are signed out. Sign in again, and what you typed will be there."
    detail = _PLAINER.get(detail, detail)
    if is_from_script(request):
        return note(f"{detail} It is safe to send this again." if status >= 500 else detail, "bad", status)

    pulse = None
    if status != 503 and hasattr(request.state, "token"):
        with suppress(WakelineError):
            pulse = operator_of(request).stats.pulse()
    title = _TITLES.get(status, "That did not work")
    is_action, is_passing = request.method != "GET", status == 429 or status >= 500
    is_live = not is_action and (is_passing or status == 404)  # what is not there may only be queued
    flags = {"is_action": is_action, "is_passing": is_passing, "is_live": is_live}
    return render_with(request, "trouble", status, pulse, title=title, detail=detail, **flags)
