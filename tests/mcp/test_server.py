import asyncio
import json

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.processes import WAKELINE
from tests.talk import BLOCKER, env_for, kinds, pings
from wakeline import Client
from wakeline.mcp.tools import TOOLS
from wakeline_contracts.blocker import BlockerReport


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_official_client_drives_a_block_to_the_operator_and_reads_the_answer(site, transport):
    live = site.live

    async def converse():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {site.token('@builder')}"}, timeout=30)
        server = mcp.StdioServerParameters(command=WAKELINE, args=["mcp"], env=env_for(live, agent="@builder"))
        peer = server if transport == "stdio" else streamable_http_client(f"{site.url}/mcp", http_client=http)
        async with http, mcp.Client(peer) as client:
            call = client.call_tool
            names = [tool.name for tool in (await client.list_tools()).tools]
            assert names == ["add_message", "transition_task", "list_messages", "mark_read", "get_task"]

            refused = await call("transition_task", {"taskId": 7, "newState": "InputRequired"})
            assert refused.is_error and "requestedInput" in refused.content[0].text
            assert kinds(live, "@operator") == ["refused"]
            assert not (
                await call("transition_task", {"taskId": 7, "newState": "blocked", "blocker": BLOCKER})
            ).is_error
            assert kinds(live, "@operator") == ["blocked"]

            Client("@operator", swarm=live).answer(7, "Use eu-west.")
            inbox = await call("list_messages", {})
            assert "> Use eu-west." in inbox.content[0].text
            await call("mark_read", {"ids": [ping["id"] for ping in inbox.structured_content["pings"]]})
            assert kinds(live, "@builder") == []
            assert (await call("get_task", {"taskId": "7"})).structured_content["state"] == "working"
            stale = await call(
                "transition_task", {"taskId": 7, "newState": "completed", "expectedCurrentState": "blocked"}
            )
            assert "stale-state" in stale.content[0].text

            await call("add_message", {"from": "@operator", "to": "@qa", "body": "Ship it.", "relatedTickets": [12]})
            assert [(ping["from"], ping["extra"]) for ping in pings(live, "@qa")] == [
                ("@builder", {"relatedTickets": [12]})
            ]

    asyncio.run(converse())


def test_the_tools_cost_few_tokens():
    assert len(json.dumps([tool.model_dump(exclude_none=True) for tool in TOOLS])) < 4_400


def test_the_tools_offer_every_key_of_a_blocker_each_with_one_type():
    offered = TOOLS[1].input_schema["properties"]["blocker"]["properties"]
    assert list(offered) == list(BlockerReport.model_json_schema()["properties"])
    assert (offered["retry"], offered["waitingOn"]["items"]) == ({"type": "string"}, {"type": "string"})


def test_a_blockers_keys_are_taken_from_the_top_level_too(site):
    async def report():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {site.token('@builder')}"}, timeout=30)
        async with http, mcp.Client(streamable_http_client(f"{site.url}/mcp", http_client=http)) as client:
            return await client.call_tool("transition_task", {"taskId": 7, "newState": "blocked"} | BLOCKER)

    assert not asyncio.run(report()).is_error
    assert pings(site.live, "@operator")[0]["blocker"]["requestedInput"] == "Name the region."
