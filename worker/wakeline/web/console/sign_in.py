"""Trades the operator's token for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response

from wakeline.store import tokens
from wakeline.web.caller import cookie_name, swarm_of
from wakeline.web.console.pages import check_form, go_to, render

router = APIRouter(include_in_schema=False)

_SESSION_SECONDS = 30 * 86_400


@router.get("/login")
def by_link(request: Request, token: str = "", then: Annotated[str, Query(alias="next")] = "/") -> Response:
    return _sign_in(request, token, then) if token else render(request, "login", 401, then=then, wrong=False)


@router.post("/login")
def by_form(request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
    return _sign_in(request, token, then)


@router.post("/logout", dependencies=[Depends(check_form)])
def sign_out(request: Request) -> Response:
    response = go_to("/login")
    response.delete_cookie(cookie_name(request))
    return response


def _sign_in(request: Request, token: str, then: str) -> Response:
    swarm = swarm_of(request)
    grant = tokens.find(swarm.store, token.strip())
    if not (grant and swarm.is_operator(grant.agent)):
        return render(request, "login", 401, then=then, wrong=True)
    response = go_to(then)  # also takes the token out of the address bar
    # Lax, so that a link in a notification opens signed in.
    secure = request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(
        cookie_name(request), token.strip(), _SESSION_SECONDS, httponly=True, secure=secure, samesite="lax"
    )
    return response
