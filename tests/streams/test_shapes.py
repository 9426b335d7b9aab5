"""The rarer shapes that providers and agents stream, through `run.relay`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.testing import run_agent
from afterword.worker.streams.remote import remote_agent
from afterword.worker.streams.said import Afterthought, Interrupt, Text
from tests.streams import wire
from tests.streams.answers import IMAGE, outline
from tests.streams.endpoint import DONE
from tests.streams.test_readers import Heard, chunks, cut
from tests.streams.wire import Turn


async def relayed(*streams, show=True):
    results = []

    async def agent(run):
        for events in streams:
            results.append(await run.relay(events, show))

    return await run_agent(agent, raise_errors=True), *results


def response(*items, tools=()):
    return [
        {"type": "response.created", "response": {"tools": list(tools)}},
        *({"type": "response.output_item.done", "item": {"id": "item"} | item} for item in items),
        {"type": "response.completed", "response": {"status": "completed"}},
    ]


def says(text):
    return {"type": "message", "content": [{"type": "output_text", "text": text}]}


def whole_message(id, *blocks, stop="tool_use"):
    message = {"id": id, "content": list(blocks), "stop_reason": stop, "usage": {"input_tokens": 5}}
    return [{"type": "message_start", "message": message}, {"type": "message_stop"}]


@pytest.mark.parametrize(
    ("kind", "fields", "input"),
    [
        ("shell", {"action": {"commands": ["ls"]}, "environment": {"type": "local"}}, {"commands": ["ls"]}),
        ("local_shell", {"action": {"command": ["ls"]}}, {"command": ["ls"]}),
        ("apply_patch", {"operation": {"path": "a"}}, {"path": "a"}),
        ("computer", {"actions": [{"type": "wait"}]}, [{"type": "wait"}]),
        ("tool_search", {"arguments": {"goal": "maps"}, "execution": "client"}, {"goal": "maps"}),
        ("next_years", {"where": "there"}, {"where": "there"}),
    ],
)
async def test_any_call_that_wants_a_reply_is_left_for_the_agent(kind, fields, input):
    run, result = await relayed(response({"type": f"{kind}_call", "call_id": "c"} | fields))
    assert [(it.id, it.name, it.input) for it in result.calls] == [("c", kind, input)]
    assert outline(run) == [("tool", kind, "deferred")]


async def test_calls_that_the_provider_runs_are_shown_and_not_left_for_the_agent():
    items = [
        {"type": "shell_call", "call_id": "s", "environment": {"type": "container_reference"}},
        {"type": "shell_call_output", "call_id": "s", "output": [{"stdout": "a"}]},
        {"type": "tool_search_call", "call_id": None, "execution": "server"},
        {"type": "tool_search_output", "call_id": None, "tools": [{"name": "maps"}]},
        {"type": "custom_tool_call", "call_id": "x", "name": "x_keyword_search", "input": "{}"},
        {"type": "custom_tool_call", "call_id": "q", "name": "sql", "input": "select 1"},
    ]
    tools = [{"type": "x_search"}, {"type": "custom", "name": "sql"}]
    run, result = await relayed(response(*items, tools=tools))
    assert [it.name for it in result.calls] == ["sql"]
    assert [(it["tool"], it["state"], it["output"]) for it in run["tools"][:3]] == [
        ("shell", "ok", [{"stdout": "a"}]),
        ("tool_search", "ok", [{"name": "maps"}]),
        ("x_keyword_search", "ok", None),
    ]


async def test_an_mcp_approval_is_an_interrupt_and_its_call_is_one_part():
    call = {"name": "refund", "server_label": "shop", "arguments": '{"order": 7}'}
    run, asking, _ = await relayed(
        response({"type": "mcp_list_tools"}, {"type": "mcp_approval_request", "id": "a"} | call),
        response(
            {"type": "mcp_call", "approval_request_id": "a", "output": "Done"} | call, says("Refunded.")
        ),
    )
    value = {"server": "shop", "tool": "refund", "input": {"order": 7}}
    assert (asking.calls, asking.interrupts) == (
        [],
        [Interrupt("a", "a", "Allow refund on shop?", None, value)],
    )
    assert outline(run) == [("tool", "refund", "ok"), ("text", "Refunded.")]


async def test_a_generated_image_is_a_file():
    run, _ = await relayed(response({"type": "image_generation_call", "result": IMAGE.partition(",")[2]}))
    assert [it.get("name") for it in run["parts"]] == [None, "file-1.png"]


@pytest.mark.parametrize("show", [False, True])
@pytest.mark.parametrize("api", [response, lambda it: whole_message("m", it, stop="end_turn")])
async def test_an_unknown_item_is_kept_as_data(api, show):
    item = {"id": "item", "type": "hologram", "of": "a ship"}
    run, _ = await relayed(api(item), show=show)
    assert run["data"] == {"hologram": item if show else {"type": "hologram"}}


async def test_code_that_anthropic_runs_calls_tools_over_several_responses():
    def roll(id):
        return {"type": "tool_use", "id": id, "name": "roll", "input": {"die": id}}

    code = {"type": "server_tool_use", "id": "code", "name": "code_execution", "input": {}}
    ended = {"type": "code_execution_tool_result", "tool_use_id": "code", "content": {"stdout": "9"}}
    run, *results = await relayed(
        whole_message("1", code, roll("a")),
        whole_message("2", roll("b")),
        whole_message("3", ended, {"type": "text", "text": "Nine."}, stop="end_turn"),
    )
    assert [[call.input for call in it.calls] for it in results] == [[{"die": "a"}], [{"die": "b"}], []]
    assert (run["text"], run["partial"], run["tools"][0]["state"]) == ("Nine.", False, "ok")


@pytest.mark.parametrize(("second", "text", "tokens"), [("1", "First. Second.", 5), ("2", "Second.", 10)])
async def test_a_gateway_may_announce_a_message_twice_or_begin_again(second, text, tokens):
    def begun(id, words):
        block = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": words}}
        return [whole_message(id, stop=None)[0], block]

    end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
    run, _ = await relayed([*begun("1", "First. "), *begun(second, "Second."), end])
    assert (run["text"], run["metadata"]["usage"]["input_tokens"]) == (text, tokens)


async def test_the_model_is_the_one_that_anthropic_fell_back_on():
    run, _ = await relayed(
        whole_message("m", {"type": "fallback", "to": {"model": "other"}}, stop="end_turn")
    )
    assert run["metadata"]["model"] == "other"


def sub_agent(name, words, chunked):
    mine = {"messageId": name, "subagentRunId": name}
    pieces = [{"type": f"TEXT_MESSAGE_{'CHUNK' if chunked else 'CONTENT'}", "delta": it} for it in words]
    if not chunked:
        pieces = [{"type": "TEXT_MESSAGE_START"}, *pieces, {"type": "TEXT_MESSAGE_END"}]
    call = {"type": "TOOL_CALL_CHUNK", "toolCallId": name, "toolCallName": name}
    return [it | mine for it in (*pieces, call, {"type": "SUBAGENT_FINISHED"})]


@given(data=st.data(), chunked=st.booleans(), finishes=st.booleans())
def test_sub_agents_messages_come_whole_however_they_are_interleaved(data, chunked, finishes):
    agents = [sub_agent(it, [it[:3], it[3:]], chunked) for it in ("Lisbon", "Porto", "Faro")]
    order = data.draw(st.permutations([place for place, events in enumerate(agents) for _ in events]))
    heard = Heard([agents[place].pop(0) for place in order] + [{"type": "RUN_FINISHED"}] * finishes)
    runs_of_text = "".join(it.text if isinstance(it, Text) else " " for it in heard.said).split()
    assert sorted(runs_of_text) == sorted(name for name, _ in heard.calls) == ["Faro", "Lisbon", "Porto"]


async def test_the_first_of_two_messages_streams_while_the_other_waits():
    seen = []

    async def agent(run):
        def events():
            for id, delta in ["aL", "bP", "ai", "bo"]:
                yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": delta}
                seen.append(run._attempt.output._chars)
            yield {"type": "RUN_FINISHED"}

        await run.relay(events())

    assert ((await run_agent(agent))["text"], seen) == ("Li\n\nPo", [1, 1, 2, 2])


async def test_activities_are_patched_each_by_itself():
    def activity(kind, id, **fields):
        return {"type": f"ACTIVITY_{kind}", "messageId": id, "activityType": "plan"} | fields

    run, _ = await relayed(
        [
            activity("SNAPSHOT", "a", content={"steps": []}),
            activity("SNAPSHOT", "b", content={"steps": ["pack"]}),
            activity("DELTA", "a", patch=[{"op": "add", "path": "/steps/-", "value": "book"}]),
            activity("DELTA", "a", patch=[{"op": "remove", "path": "/nothing"}]),
            activity("SNAPSHOT", "b", content={}, replace=False),
            {"type": "RUN_FINISHED"},
        ]
    )
    assert run["data"] == {"plan": {"steps": ["book"]}, "plan#2": {"steps": ["pack"]}}


async def test_the_ai_sdks_data_parts_keep_their_identity():
    parts = [("a", 1), ("b", 2), ("a", 3), (None, 4), (None, 5)]
    run, _ = await relayed([{"type": "data-city", "id": id, "data": value} for id, value in parts])
    assert run["data"] == {"city": 3, "city#2": 2, "city#3": 4, "city#4": 5}


def test_a_call_that_is_only_in_a_snapshot_counts_once():
    calls = [{"id": id, "function": {"name": id, "arguments": "{}"}} for id in ("streamed", "silent")]
    heard = Heard(
        [
            {"type": "TOOL_CALL_CHUNK", "toolCallId": "streamed", "toolCallName": "streamed"},
            {"type": "MESSAGES_SNAPSHOT", "messages": [{"role": "assistant", "toolCalls": calls}]},
            {"type": "RUN_FINISHED"},
        ]
    )
    assert heard.calls == [("streamed", {}), ("silent", {})]


@pytest.mark.parametrize("charset", ["", "; charset=iso-8859-1"])
async def test_an_event_stream_is_utf_8_and_may_begin_with_a_mark(endpoint, charset):
    body = '\ufeffdata: {"type":"text-delta","id":"t","delta":"Olá"}\n\n'.encode() + DONE
    endpoint.will_send(body, {"Content-Type": f"text/event-stream{charset}"})
    assert (await run_agent(remote_agent(endpoint.url), "Hi", raise_errors=True))["text"] == "Olá"


@given(places=st.lists(st.integers(0, 40), max_size=12))
def test_a_closing_tag_alone_is_found_wherever_the_text_is_cut(places):
    heard = Heard(chunks(*({"content": it} for it in cut("Is 1<2?\n</think>\n\nYes.</think>", places))))
    assert heard.of(Afterthought) == [Afterthought("Is 1<2?\n")]
    assert heard.text == "Is 1<2?\nYes.</think>"


@pytest.mark.parametrize("text", ["It ends with `</think>`.", "Like so:\n```\n</think>\n```"])
def test_a_closing_tag_that_is_only_mentioned_stays_text(text):
    assert Heard(chunks({"content": text})).said == [
        Text(text[: text.index("<")]),
        Text(text[text.index("<") :]),
    ]


@pytest.mark.parametrize("api", [wire.chat, wire.responses, wire.anthropic])
async def test_what_comes_before_a_closing_tag_becomes_reasoning_in_each_response(api):
    run, first, second = await relayed(api(Turn("Hm.\n</think>\nOne. ")), api(Turn("So.</think>Two."), 2))
    assert (first.text, second.text, run["text"]) == ("One. ", "Two.", "One. Two.")
    assert "".join(it["text"] for it in run["parts"] if it["type"] == "reasoning") == "Hm.\nSo."


async def test_the_agents_own_text_is_never_taken_back():
    async def agent(run):
        run.write("Mine. ")
        await run.relay(wire.chat(Turn("Hm.</think>Yes.")))

    assert (await run_agent(agent))["text"] == "Mine. Hm.\n\nYes."
