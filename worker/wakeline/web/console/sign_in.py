"""Trades the operator's token for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response

from wakeline.web.caller import cookie_name, operator_of
from wakeline.web.console.pages import check_form, go_to, render

router = APIRouter(include_in_schema=False)

_SESSION_SECONDS = 30 * 86_400


@router.get("/login")
def by_link(request: Request, token: str = "", then: Annotated[str, Query(alias="next")] = "/") -> Response:
    if not token:
        return render(request, "login", 401, then=then, wrong=False)
    return _sign_in(request, token, then)


@router.post("/login")
def by_form(request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
    return _sign_in(request, token, then)


@router.post("/logout", dependencies=[Depends(check_form)])
def sign_out(request: Request) -> Response:
    response = go_to("/login")
    response.delete_cookie(cookie_name(request))
    return response


def _sign_in(request: Request, token: str, then: str) -> Response:
    operator = operator_of(request)
    token = token.strip()
    found = operator.tokens.find(token)
    if not (found and operator.swarm.is_operator(found.agent)):
        return render(request, "login", 401, then=then, wrong=True)
    if found.expires_at:  # a link's token would end the visit within minutes
        token = operator.tokens.create(found.agent, "console", seconds=_SESSION_SECONDS).token
    response = go_to(then)  # also takes the token out of the address bar
    secure = request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https"
    # Lax, so that a link in a notification opens signed in.
    response.set_cookie(cookie_name(request), token, _SESSION_SECONDS, httponly=True, secure=secure, samesite="lax")
    return response
