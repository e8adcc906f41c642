"""Renders the console's pages, and protects its forms."""

import hmac
from datetime import datetime
from secrets import token_urlsafe
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from fastapi.exceptions import HTTPException
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, PackageLoader, StrictUndefined

from wakeline.digests.blocker import blocker_lines
from wakeline.text import clip, printable
from wakeline.timestamps import span
from wakeline.web.caller import swarm_of

_NOTICE_COOKIE = "wakeline-notice"


def _ago(then: datetime, now: datetime) -> str:
    return span((now - then).total_seconds() * 1000)


def _text(text: str, limit: int = 20_000) -> str:
    return printable(clip(text, limit))


def _link(path: str, **query: Any) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def _is_web_link(text: str) -> bool:
    return text.lower().startswith(("http://", "https://")) and len(text.split()) == 1


_templates = Environment(
    loader=PackageLoader("wakeline.web.console"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.filters |= {"ago": _ago, "text": _text}
_templates.tests["web_link"] = _is_web_link
_templates.globals |= {"link": _link, "blocker_lines": blocker_lines}


def render(request: Request, name: str, status: int = 200, **values: Any) -> Response:
    nonce = token_urlsafe(12)
    page = _templates.get_template(f"{name}.html").render(
        page=name,
        nonce=nonce,
        swarm=swarm_of(request).name,
        csrf=_csrf_token(request) if hasattr(request.state, "token") else "",
        here=f"{request.url.path}?{request.url.query}",
        notice=unquote(request.cookies.get(_NOTICE_COOKIE, "")),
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
    # A notice shows once. A refresh in the background does not show it, and so must not use it up.
    if _NOTICE_COOKIE in request.cookies and "x-refresh" not in request.headers:
        response.delete_cookie(_NOTICE_COOKIE)
    return response


def go_to(path: str, notice: str = "") -> Response:
    """Redirect within the console, with a line to show once."""
    is_local = path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable()
    if not is_local:
        path = "/"
    response = RedirectResponse(path.removesuffix("?"), 303, {"Cache-Control": "no-store"})
    if notice:
        response.set_cookie(_NOTICE_COOKIE, quote(clip(notice, 300)), max_age=30, httponly=True)
    return response


async def check_form(request: Request) -> None:
    sent = (await request.form(max_part_size=4 * 1024 * 1024)).get("csrf")
    if not (isinstance(sent, str) and hmac.compare_digest(sent.encode(), _csrf_token(request).encode())):
        raise HTTPException(403, "This form did not come from the console; reload the page.")


def _csrf_token(request: Request) -> str:
    return hmac.new(request.state.token.encode(), b"csrf", "sha256").hexdigest()
