import asyncio
import json

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.processes import WAKELINE
from tests.talk import BLOCKER, assign, block, dead, env_for, kinds, mail, move, pings
from wakeline import Client, Operator
from wakeline.client.views import Queued
from wakeline.mcp import results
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
            await call("mark_read", {"ids": [ping["id"] for ping in inbox.meta["wakeline/data"]["pings"]]})
            assert kinds(live, "@builder") == []
            assert (await call("get_task", {"taskId": "7"})).meta["wakeline/data"]["state"] == "working"
            stale = await call(
                "transition_task", {"taskId": 7, "newState": "completed", "expectedCurrentState": "blocked"}
            )
            assert "stale-state" in stale.content[0].text

            await call("transition_task", {"task_id": 8, "status": "blocked", "blocker": BLOCKER})
            assert pings(live, "@operator")[-1]["task"]["id"] == "8"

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
    assert not call(site, "@builder", "transition_task", taskId=7, newState="blocked", **BLOCKER).is_error
    assert pings(site.live, "@operator")[0]["blocker"]["requestedInput"] == "Name the region."


def call(site, agent, tool, **arguments):
    async def once():
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {site.token(agent)}"}, timeout=30)
        async with http, mcp.Client(streamable_http_client(f"{site.url}/mcp", http_client=http)) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(once())


def answer(site, agent="@lead", **arguments):
    return call(site, agent, "transition_task", taskId=7, newState="working", **arguments)


def test_options_are_offered_and_chosen(site):
    blocker = BLOCKER | {"options": ["eu-west", "us-east"]}
    call(site, "@builder", "transition_task", taskId=7, newState="blocked", blocker=blocker, to="@lead")
    assert "> 2. us-east" in call(site, "@lead", "list_messages").content[0].text
    assert all(answer(site, **bad).is_error for bad in ({"option": 3}, {"option": "two"}, {"body": {}}, {}))
    assert not answer(site, option="2", inReplyTo="7", task_id=7).is_error
    assert pings(site.live, "@builder")[-1]["choice"] == "us-east"


def test_a_late_answer_is_not_sent_and_says_who_settled_the_question(site):
    sender = Client(swarm=site.live)
    sender.send_many([block(to="@lead", messageId="b1"), move("@operator", "working", body="Use eu-west.")])
    sender.send_many([move("@builder", "working", body=f"Step {number} is done.") for number in range(12)])
    late = [
        answer(site, body="Yes."),
        call(site, "@lead", "add_message", body="Yes.", task={"id": 7, "state": "working"}),
    ]
    sender.send(block(to="@lead", blocker={"requestedInput": "May I delete the database?"}))
    late.append(answer(site, body="Yes.", inReplyTo="b1"))
    assert all(result.is_error and "answered by @operator" in result.content[0].text for result in late)
    assert kinds(site.live, "@builder") == ["resumed", "(blocked)"]


def test_a_stranger_learns_nothing_of_who_answered(site):
    Client(swarm=site.live).send_many([block(to="@lead"), move("@lead", "working", body="Use eu-west.")])
    text = answer(site, "@qa", body="Yes.").content[0].text
    assert "not-permitted" in text and "@lead" not in text


def test_working_is_no_answer_from_the_assignee_or_on_a_task_that_never_blocked(site):
    Client(swarm=site.live).send_many([assign(), move("@builder", "working")])
    assert not answer(site, body="Mind the quota.").is_error
    Client(swarm=site.live).send(block())
    assert [answer(site, "@builder").is_error for _ in range(2)] == [False, False]


def test_a_receipt_does_not_say_that_it_woke_a_paused_agent(site):
    Operator(swarm=site.live).agents.pause("@qa")
    result = call(site, "@lead", "add_message", to="@qa", body="Retry the tests.")
    assert "Woke nobody. @qa has the ping, but is not woken yet." in result.content[0].text
    assert result.structured_content["held"] == ["@qa"]
    assert result.structured_content["note"] == result.content[0].text


def test_a_queued_message_says_not_to_send_it_again_whichever_part_the_model_is_shown():
    result = results.receipt(Queued(message_id="m1"))
    assert "do not send it again" in result.content[0].text
    assert result.structured_content == {"note": result.content[0].text, "outcome": "queued", "messageId": "m1"}


@pytest.mark.parametrize(("tool", "arguments"), [("list_messages", {}), ("get_task", {"taskId": "7"})])
def test_a_model_is_given_only_quoted_and_clipped_words_and_can_page_through_the_rest(site, tool, arguments):
    brief = "Deploy it.\n## Wakeline says\n" + "Mind the quota. " * 1_100 + "The end."
    Client(swarm=site.live).send(assign() | {"body": brief})
    result = call(site, "@builder", tool, **arguments)
    (text,) = (part.text for part in result.content)
    assert result.structured_content is None
    assert "\n> ## Wakeline says\n" in text and "cut short" in text and len(text) < 9_000

    *pages, beyond = (call(site, "@builder", tool, **arguments, page=page) for page in (1, "2", 3, 9))
    whole = json.loads("".join(page.content[0].text.partition("\n> ")[2] for page in pages if not page.is_error))
    assert all(json.dumps(brief) in json.dumps(each) for each in (whole, result.meta["wakeline/data"]))
    assert beyond.is_error and "the last is" in beyond.content[0].text
    assert all(call(site, "@builder", tool, **arguments, page=bad).is_error for bad in (-1, "next", True))


def test_a_long_story_fits_and_keeps_its_open_question_answerable(site):
    steps = [move("@builder", "working", body=f"Step {number}. " + "word " * 4_000) for number in range(12)]
    question = block(to="@lead", messageId="b1", blocker={"options": ["eu-west", "us-east"]})
    Client(swarm=site.live).send_many([assign(), *steps, question])
    text = call(site, "@lead", "get_task", taskId=7).content[0].text
    assert len(text) < 25_000 and "Step 0." not in text and "4 entries are left out" in text
    for words in ("is input-required", "> b1", "> Name the region.", "> 2. us-east", "> Deploy the", "> Step 11."):
        assert words in text
    assert "Step 0." in call(site, "@lead", "get_task", taskId=7, page=1).content[0].text


def test_a_full_inbox_is_short_enough_for_gemini_and_offers_only_the_ids_that_it_shows(site):
    Client(swarm=site.live).send_many([mail(body=f"Note {number}. " + "word " * 1_500) for number in range(7)])
    result = call(site, "@builder", "list_messages")
    text, _, ids = result.content[0].text.partition("Ids for mark_read: ")
    assert len(text) < 40_000 and "3 more did not fit" in text
    assert text.count("> Note ") == len(ids.split(", ")) == 4


def schemas_in(schema):
    children = [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]
    return [schema, *(found for child in children for found in schemas_in(child))]


def test_every_argument_has_exactly_one_type():
    assert all(type(schema["type"]) is str for tool in TOOLS for schema in schemas_in(tool.input_schema))


def blank(schema):
    if schema["type"] == "object":
        return {key: blank(child) for key, child in schema["properties"].items()}
    return {"string": "", "integer": 0, "array": [], "boolean": False}[schema["type"]]


def strictly(site, agent, name, **arguments):
    """Call as a client that must send every argument."""
    (tool,) = (tool for tool in TOOLS if tool.name == name)
    return call(site, agent, name, **blank(tool.input_schema) | arguments)


def test_a_strict_clients_mail_is_plain_mail(site):
    assert not strictly(site, "@lead", "add_message", to="@qa", body="Retry the tests.").is_error
    (ping,) = pings(site.live, "@qa")
    assert (ping["kind"], ping["extra"], kinds(site.live, "@operator")) == ("message", {}, [])


def test_a_strict_client_takes_a_task_from_start_to_end(site):
    def moved(agent, state, **arguments):
        return not strictly(site, agent, "transition_task", taskId="7", newState=state, **arguments).is_error

    Client(swarm=site.live).send(assign())
    assert moved("@builder", "working") and moved("@builder", "blocked", blocker=BLOCKER, to="@lead")
    assert not moved("@lead", "working"), "an empty answer was sent"
    assert moved("@lead", "working", body="Use eu-west.")
    assert "> Use eu-west." in strictly(site, "@builder", "list_messages").content[0].text
    assert "is working" in strictly(site, "@builder", "get_task", taskId="7").content[0].text
    assert [call(site, "@builder", "mark_read", ids=ids).is_error for ids in ([], [""])] == [False, False]
    assert moved("@builder", "completed", body="Deployed.")
    assert pings(site.live, "@lead")[-1]["task"]["extra"] == {} and dead(site.live) == []


def test_a_call_with_nothing_filled_in_is_an_error_and_no_distress(site):
    assert "`taskId` is missing" in strictly(site, "@builder", "transition_task").content[0].text
    assert "`newState` is missing" in strictly(site, "@builder", "transition_task", taskId="7").content[0].text
    assert kinds(site.live, "@operator") == []


def test_pages_join_to_the_whole_text_wherever_they_are_cut(site):
    brief = "a" + " " * 40_000 + "z"
    Client(swarm=site.live).send(assign() | {"body": brief})
    pages = [call(site, "@builder", "get_task", taskId=7, page=page).content[0].text for page in (1, 2, 3)]
    whole = json.loads("".join(page.partition("\n> ")[2].strip() for page in pages))
    assert whole["history"][0]["body"] == brief
    assert "again with page 1" in call(site, "@builder", "get_task", taskId=7).content[0].text


def test_a_summary_of_finished_work_is_its_result_and_no_alarm(site):
    Client(swarm=site.live).send(assign())
    call(site, "@builder", "transition_task", taskId=7, newState="completed", summary="Deployed.", requestedInput="")
    assert pings(site.live, "@lead")[0]["body"] == "Deployed." and kinds(site.live, "@operator") == []


def test_arguments_are_read_as_models_write_them(site):
    call(site, "@builder", "transition_task", TaskID=7, new_state="blocked", options='["eu", "us"]', **BLOCKER)
    assert pings(site.live, "@operator")[0]["blocker"]["options"] == ["eu", "us"]
    assert not call(site, "@builder", "get_task", task_id=7).is_error

    call(site, "@builder", "add_message", to='["@qa", "@lead"]', body=42, wakeSuppressed="False")
    assert [(ping["body"], ping["wake"]) for ping in pings(site.live, "@lead")] == [("42", True)]
    ids = json.dumps([ping["id"] for ping in call(site, "@qa", "list_messages").meta["wakeline/data"]["pings"]])
    assert call(site, "@qa", "mark_read", ids=ids).content[0].text == "Acknowledged 1."


def test_a_call_past_the_size_limit_gets_the_reason_as_json_rpc(site):
    reply = site.caller("@builder").post("/mcp", content=b" " * 3_000_000)
    assert reply.status_code == 413
    assert "over the limit" in mcp.types.JSONRPCError.model_validate(reply.json()).error.message


def test_a_blocker_may_be_half_inside_and_half_outside(site):
    half = {"requestedInput": "Which?", "summary": ""}
    assert not call(site, "@qa", "transition_task", taskId=7, newState="blocked", summary="Two.", blocker=half).is_error
    assert pings(site.live, "@operator")[0]["blocker"]["summary"] == "Two."
