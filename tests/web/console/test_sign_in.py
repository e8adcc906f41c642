import socket

import httpx
import pytest
from playwright.sync_api import expect

from tests.talk import block, kinds, mail
from tests.web.console.desk import freeze, press
from wakeline import Operator
from wakeline.web.console import agents, dead_letters, needs_you, sign_in, tasks

HTML = {"Accept": "text/html"}


def test_after_sign_out_the_old_cookie_opens_nothing(desk, page):
    assert "token" not in page.url
    cookies = {cookie["name"]: cookie["value"] for cookie in desk.browser.cookies()}
    assert desk.token.token not in cookies.values()
    assert httpx.get(desk.url, cookies=cookies).status_code == 200
    press(page, "Sign out")
    expect(page.get_by_label("Token or link")).to_be_visible()
    assert httpx.get(desk.url, cookies=cookies).status_code == 401


def test_revoking_the_token_sends_an_open_tab_to_sign_in_and_a_pasted_link_leads_back(desk, page):
    desk.send(block())
    page.goto("/task?id=7")
    desk.operator.tokens.revoke(desk.token.id)
    page.get_by_label("Token or link").fill(desk.operator.tokens.create("@builder").token)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("not a token of the operator's")
    page.get_by_label("Token or link").fill(f" {desk.operator.tokens.sign_in_link(desk.url)} ")
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Task 7")).to_be_visible()


def test_a_form_from_an_earlier_sign_in_says_so_and_sends_nothing(desk, page):
    desk.send(block())
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    freeze(page)
    other = desk.open()
    press(other, "Sign out")
    expect(other.get_by_label("Token or link")).to_be_visible()
    other.goto(f"/login?token={desk.token.token}")
    press(page, "Answer")
    expect(page.get_by_role("alert")).to_contain_text("earlier sign-in")
    assert kinds(desk.swarm, "@builder") == ["(blocked)"]


def test_under_a_path_prefix_every_link_and_form_keeps_it(make_desk):
    listener = socket.create_server(("127.0.0.1", 0))
    desk = make_desk({"console_url": f"http://127.0.0.1:{listener.getsockname()[1]}/ops/wl"}, listener=listener)
    desk.send(block(), mail(to="@all"))
    page = desk.page
    for section in ("Tasks", "Agents", "Dead letters", "Needs you"):
        page.get_by_role("link", name=section).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(section)
        assert page.locator("a:not([href^='/ops/wl/']), form:not([action^='/ops/wl/'])").count() == 0
    page.get_by_label("Answer @builder").fill("Use eu-west.")
    press(page, "Answer")
    expect(page.get_by_text("Woke @builder.")).to_be_visible()


@pytest.mark.parametrize("path", ["/login", "/wl/login"], ids=["the proxy takes the prefix off", "it leaves it on"])
def test_behind_tls_the_cookie_is_secure_and_redirects_keep_the_prefix(make_site, path):
    site = make_site(console_url="https://example.com/wl")
    reply = site.caller().get(path, params={"token": site.token("@operator"), "next": "/tasks"})
    assert reply.headers["location"] == "/wl/tasks"
    assert {"Secure", "HttpOnly", "Path=/wl"} <= set(reply.headers["set-cookie"].split("; "))
    assert site.caller().get("/wl/dead", headers=HTML).headers["location"] == "/wl/login?next=%2Fdead"


def test_the_cookie_alone_changes_nothing_and_sign_in_redirects_only_within_the_site(site):
    caller = site.caller()
    reply = caller.get("/login", params={"token": site.token("@operator"), "next": "//example.com"})
    assert reply.headers["location"] == "/" and caller.get("/").status_code == 200
    routes = [route for module in (agents, dead_letters, needs_you, sign_in, tasks) for route in module.router.routes]
    forms = {route.path for route in routes if "POST" in route.methods} - {"/login"}
    assert {caller.post(path, data={"csrf": "guess"}).status_code for path in forms} == {403}
    assert caller.post("/v1/messages", json=mail(None)).status_code == 401
    assert Operator(swarm=site.live).stats.status().paused == []


def test_a_sign_in_is_no_bearer_token_and_a_token_is_no_cookie(site):
    caller, token = site.caller(), site.token("@operator")
    caller.get("/login", params={"token": token})
    ((name, secret),) = caller.cookies.items()
    assert httpx.get(f"{site.url}/v1/inbox", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert httpx.get(site.url, cookies={name: token}).status_code == 401


def test_only_a_links_sign_in_outlasts_what_it_was_made_from(swarm):
    tokens = swarm.operator_client().tokens
    given = [tokens.sign_in_link("").partition("=")[2], tokens.create("@operator", "sign-in link", seconds=600).token]
    sign_ins = [tokens.sign_in(token).token for token in given]
    assert tokens.sign_in(sign_ins[0]) is None
    swarm.advance(days=29)
    assert [bool(tokens.find(each, is_sign_in=True)) for each in sign_ins] == [True, False]
