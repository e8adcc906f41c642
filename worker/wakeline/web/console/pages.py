"""Renders the console's pages.

A page fetches itself again every second, and `refresh.js` changes what differs. So a page is always built whole from
what `Operator` says, and each card on it has an id that names its subject, never its place.
"""

import hmac
from functools import partial
from secrets import token_urlsafe
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from wakeline.client.operator.stats import Pulse
from wakeline.digests.blocker import blocker_lines
from wakeline.digests.other_keys import keys_in_words
from wakeline.digests.unreadable import in_words
from wakeline.text import clip
from wakeline.timestamps import span
from wakeline.web.caller import cookie_name, operator_of, swarm_of
from wakeline.web.console import prose
from wakeline.web.prefix import prefix_of

_NOTICE_SECONDS = 30

_templates = Environment(
    loader=PackageLoader("wakeline.web.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_filters = (prose.text, prose.sentence, prose.output, prose.short_id, prose.number, prose.counted, prose.ago)
_templates.filters |= {each.__name__: each for each in (*_filters, prose.deed_lines, keys_in_words, in_words, span)}
_templates.tests["web_link"] = prose.is_web_link
_templates.globals |= {"blocker_lines": blocker_lines, "LONGEST_SHOWN": prose.LONGEST_SHOWN}


def render(request: Request, name: str, **values: Any) -> Response:
    """Return a page for someone who is signed in. Each one says so if the worker is not keeping up."""
    return render_with(request, name, 200, operator_of(request).stats.pulse(), **values)


def render_with(request: Request, name: str, status: int, pulse: Pulse | None, **values: Any) -> Response:
    """Like `render`, but it does not need Redis."""
    nonce, notice_cookie = token_urlsafe(12), _notice_cookie(request)
    is_refresh = request.headers.get("x-console") == "refresh"
    notice = "" if is_refresh else unquote(request.cookies.get(notice_cookie, ""))
    page = _templates.get_template(f"{name}.html").render(
        page=name,
        nonce=nonce,
        is_refresh=is_refresh,
        swarm=swarm_of(request).name,
        operator_name=pulse and swarm_of(request).operator,  # with no pulse, Redis may be away
        csrf=csrf_token(request) if hasattr(request.state, "token") else "",
        here=here(request),
        link=partial(link, request),
        query=dict(request.query_params),
        notice=notice,
        pulse=pulse,
        now=pulse and pulse.now,
        **values,
    )
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; connect-src 'self'; "
        "img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    response = HTMLResponse(page, status, headers)
    if notice:
        response.delete_cookie(notice_cookie)
    return response


def is_from_script(request: Request) -> bool:
    """Whether `forms.js` sent a form, and will show the reply beside it."""
    return request.headers.get("x-console") == "action"


def note(text: str, tone: str, status: int = 200) -> Response:
    return HTMLResponse(_templates.get_template("note.html").render(text=text, tone=tone), status)


def go_to(request: Request, path: str, notice: str = "") -> Response:
    """Send the browser to one of the console's pages, with a line to show there once."""
    address = link(request, local(path))
    response: Response = RedirectResponse(address, 303, {"Cache-Control": "no-store"})
    if is_from_script(request):  # it would follow a redirect unseen
        response = Response(status_code=204, headers={"X-Go-To": response.headers["location"]})
    if notice:
        response.set_cookie(_notice_cookie(request), quote(clip(notice, 400)), max_age=_NOTICE_SECONDS, httponly=True)
    return response


def link(request: Request, path: str, /, **query: Any) -> str:
    return prefix_of(swarm_of(request)) + with_query(path, **query)


def with_query(path: str, /, **query: Any) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def here(request: Request) -> str:
    path, query = quote(request.scope["path"]), request.url.query
    return f"{path}?{query}" if query else path


def local(path: str) -> str:
    """Return a path that a form or a link has named, or the first page if it could lead off the site."""
    return path if path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable() else "/"


def csrf_token(request: Request) -> str:
    return hmac.new(request.state.token.encode(), b"csrf", "sha256").hexdigest()


def _notice_cookie(request: Request) -> str:
    return f"{cookie_name(request)}-notice"
