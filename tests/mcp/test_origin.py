from urllib.parse import urlsplit

LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def status(caller, **headers):
    return caller.post("/mcp", json=LISTING, headers={"Accept": "application/json"} | headers).status_code


def test_only_the_servers_own_pages_and_those_of_the_console_may_call(make_site):
    site = make_site(console_url="https://wakeline.example.com/console")
    port = urlsplit(site.url).port
    own = [site.url, f"http://localhost:{port}", f"http://[::1]:{port}", "https://Wakeline.example.com"]
    foreign = ["https://example.org", "https://wakeline.example.com.example.org", "http://localhost:1", "null", ""]
    foreign += ["http://[", "http://localhost:port", f"ftp://localhost:{port}"]
    with site.caller("@builder") as caller:
        assert status(caller) == 200
        found = {origin: status(caller, Origin=origin) for origin in own + foreign}
    assert found == dict.fromkeys(own, 200) | dict.fromkeys(foreign, 403)


def test_a_rebound_name_is_foreign_though_it_matches_the_host_and_is_not_asked_for_a_token(site):
    name = f"rebound.example.org:{urlsplit(site.url).port}"
    for agent in ("@builder", None):
        with site.caller(agent) as caller:
            assert [status(caller, Host=name, Origin=origin) for origin in (f"http://{name}", "null")] == [403, 403]
