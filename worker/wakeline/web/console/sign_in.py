"""Trades one of the operator's tokens for a sign-in, which a cookie holds."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from wakeline.client.operator.tokens import SIGN_IN_SECONDS, TokenView
from wakeline.web.caller import cookie_name, operator_of, swarm_of
from wakeline.web.console.actions import Field, Sent
from wakeline.web.console.pages import go_to, link, render_with

router = APIRouter(include_in_schema=False)

_TOKEN = re.compile(r"wkl_[\w-]+", re.ASCII)


@router.get("/login")
def by_link(request: Request, token: str = "", then: Annotated[str, Query(alias="next")] = "/") -> Response:
    if _present_sign_in(request):  # a second one would leave the first alive after Sign out
        return go_to(request, then)
    if not token:
        return render_with(request, "login", 401, None, then=then, is_wrong=False)
    return by_form(request, token, then)


@router.post("/login")
def by_form(request: Request, token: Field = "", then: Field = "/") -> Response:
    """The token may come with the rest of its link or its line."""
    operator, pasted = operator_of(request), _TOKEN.search(token)
    new = operator.tokens.sign_in(pasted[0]) if pasted else None
    if new is None:
        return render_with(request, "login", 401, None, then=then, is_wrong=True)
    if former := _present_sign_in(request):
        operator.tokens.revoke(former.id)
    response = go_to(request, then)  # also takes the token out of the address bar
    response.set_cookie(
        cookie_name(request),
        new.token,
        SIGN_IN_SECONDS,
        path=link(request, "") or "/",
        httponly=True,
        secure=_is_behind_tls(request),
        samesite="lax",  # so that a link in a notification opens signed in
    )
    return response


@router.post("/logout")
def sign_out(request: Request, action: Sent) -> Response:
    if present := _present_sign_in(request):
        action.operator.tokens.revoke(present.id)
    response = go_to(request, "/login")
    response.delete_cookie(cookie_name(request), path=link(request, "") or "/")
    return response


def _present_sign_in(request: Request) -> TokenView | None:
    operator = operator_of(request)
    found = operator.tokens.find(request.cookies.get(cookie_name(request), ""), is_sign_in=True)
    return found if found and operator.swarm.is_operator(found.agent) else None


def _is_behind_tls(request: Request) -> bool:
    console_url = swarm_of(request).settings.console_url or ""
    schemes = (request.url.scheme, request.headers.get("x-forwarded-proto"), console_url.partition(":")[0].lower())
    return "https" in schemes
