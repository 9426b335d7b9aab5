"""Each format, as providers really send it, into what was said."""

import json
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword.worker.streams.readers import Stream
from afterword.worker.streams.said import (
    Call,
    Interrupt,
    Reasoning,
    Result,
    Source,
    StreamError,
    Text,
    Usage,
)
from tests.streams import wire
from tests.streams.wire import Turn

APIS = [wire.chat, wire.responses, wire.anthropic]
each_api = pytest.mark.parametrize("api", APIS)
words = st.text(max_size=30).filter(lambda it: "<" not in it)
inputs = st.dictionaries(st.text(max_size=3), st.integers(-9, 9) | st.text(max_size=5), max_size=3)
some_calls = st.lists(st.tuples(st.sampled_from(["look", "find"]), inputs), max_size=3)


class Heard:
    def __init__(self, events):
        stream = Stream()
        self.said = [each for event in events for each in stream.read(event)] + stream.finish()
        self.reason = stream.reason
        self.text, self.reasoning = ("".join(it.text for it in self.of(kind)) for kind in (Text, Reasoning))
        self.calls = [(it.name, it.input) for it in self.of(Call)]

    def of(self, kind):
        return [it for it in self.said if isinstance(it, kind)]


def chunks(*deltas, stop="stop"):
    """With no `object`, `id` or `index`, as small servers send them."""
    return [{"choices": [{"delta": it}]} for it in deltas] + [{"choices": [{"finish_reason": stop}]}]


def cut(text, places):
    places = sorted({0, len(text), *(place % (len(text) + 1) for place in places)})
    return [text[start:end] for start, end in pairwise(places)]


@each_api
@given(text=words, reasoning=words, calls=some_calls, piece=st.integers(1, 9))
def test_a_response_is_heard_whole_however_it_is_cut(api, text, reasoning, calls, piece):
    as_json = [(name, json.dumps(input)) for name, input in calls]
    heard = Heard(api(Turn(text, as_json, reasoning=reasoning, piece=piece)))
    assert (heard.text, heard.reasoning, heard.calls, heard.reason) == (text, reasoning, calls, "stop")
    assert heard.of(Usage)[-1].tokens == {"input_tokens": 10, "output_tokens": 3}


@each_api
def test_a_citation_is_a_source(api):
    assert Heard(api(Turn("Yes", source="https://a.example"))).of(Source) == [
        Source("https://a.example", "A page")
    ]


@each_api
@pytest.mark.parametrize("stop", ["length", "content_filter", None])
def test_a_response_that_is_cut_short_says_why_and_makes_no_call(api, stop):
    heard = Heard(api(Turn("Half a", [("look", '{"or')], stop=stop)))
    expected = "refusal" if (api, stop) == (wire.anthropic, "content_filter") else stop
    assert (heard.text, heard.calls, heard.reason) == ("Half a", [], expected)


@given(
    calls=some_calls,
    index=st.sampled_from(["own", "zero", "none"]),
    id=st.sampled_from(["first", "each", "same", "none"]),
    name_each=st.booleans(),
    places=st.lists(st.integers(0, 40), max_size=3),
)
def test_parallel_calls_are_told_apart_however_a_server_numbers_them(calls, index, id, name_each, places):
    pieces = []
    for number, (name, input) in enumerate(calls):
        for count, text in enumerate(cut(json.dumps(input), places)):
            piece = {"function": {"arguments": text} | ({"name": name} if name_each or not count else {})}
            piece |= {} if index == "none" else {"index": number if index == "own" else 0}
            if id == "each" or (id != "none" and not count):
                piece["id"] = "call_1" if id == "same" else f"c{number}"
            pieces.append({"tool_calls": [piece]})
    heard = Heard(chunks(*pieces))
    assert heard.calls == calls
    assert len({call.id for call in heard.of(Call)}) == len(calls)


def test_calls_may_be_interleaved_and_keep_what_the_provider_wants_back():
    signed = {"extra_content": {"google": {"thought_signature": "s"}}}
    pieces = [
        {"index": 0, "id": "a", "function": {"name": "look", "arguments": '{"n"'}, **signed},
        {"index": 1, "id": "b", "function": {"name": "look", "arguments": {"n": 2}}},
        {"index": 0, "id": "", "function": {"name": "", "arguments": ": 1}"}},
    ]
    heard = Heard(chunks(*({"tool_calls": [it]} for it in pieces)))
    assert heard.of(Call) == [Call("a", "look", {"n": 1}, signed), Call("b", "look", {"n": 2})]


@pytest.mark.parametrize(
    "deltas",
    [
        [{"reasoning_content": "Hm", "content": None}, {"content": "Yes"}],
        [{"reasoning": "Hm", "content": ""}, {"content": "Yes"}],
        [{"reasoning": "Hm", "reasoning_content": "Hm"}, {"content": "Yes"}],
        [{"content": "<think>Hm</think>\n\nYes"}],
        [
            {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}]},
            {"content": [{"type": "text", "text": "Yes"}]},
        ],
    ],
)
def test_reasoning_comes_in_many_ways(deltas):
    heard = Heard(chunks(*deltas))
    assert (heard.reasoning, heard.text) == ("Hm", "Yes")


tricky = st.lists(st.sampled_from(["<", "</", "</think", "<think>", "a", " ", "\n", ">"]), max_size=6).map(
    "".join
)


@given(thought=tricky, answer=tricky, places=st.lists(st.integers(0, 80), max_size=12))
def test_think_tags_are_found_wherever_the_text_is_cut(thought, answer, places):
    whole = f"\n<think>{thought}</think>{answer}"
    thought, _, answer = whole.removeprefix("\n<think>").partition("</think>")
    heard = Heard(chunks(*({"content": it} for it in cut(whole, places))))
    assert (heard.reasoning, heard.text) == (thought, answer.lstrip())


@pytest.mark.parametrize("text", ["Use <think> and </think>.", "<thin", "<thing>", " ", "<"])
def test_other_text_with_tags_stays_text(text):
    heard = Heard(chunks(*({"content": it} for it in text)))
    assert (heard.reasoning, heard.text) == ("", text)


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ("sensitive", "content_filter"),
        ("content_filtered", "content_filter"),
        ("PROHIBITED_CONTENT", "content_filter"),
        ("content_filter: PROHIBITED_CONTENT", "content_filter"),
        ("ERROR_LIMIT", "length"),
        ("timeout", "unknown"),
        ("a_word_of_next_year", "unknown"),
        ("eos_token", "stop"),
        ("COMPLETE", "stop"),
        ("tool-calls", "stop"),
    ],
)
def test_servers_have_their_own_words_for_an_end(given, reason):
    assert Heard(chunks({"content": "Half"}, stop=given)).reason == reason


@pytest.mark.parametrize("given", ["ERROR", "network_error", "function_call_filter: MALFORMED_FUNCTION_CALL"])
def test_a_stop_for_an_error_is_raised(given):
    with pytest.raises(StreamError, match=given):
        Heard(chunks({"content": "Half"}, stop=given))


def test_a_refusal_is_shown_and_marked():
    heard = Heard(chunks({"refusal": "I can't."}))
    assert (heard.text, heard.reason) == ("I can't.", "refusal")


def test_a_running_total_of_usage_counts_once():
    totals = [{"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": n}} for n in (1, 2, 3)]
    assert [it.tokens for it in Heard(totals).of(Usage)] == [{"input_tokens": 5, "output_tokens": 3}]


def test_tools_that_the_provider_runs_have_results():
    use = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    found = [{"type": "web_search_result", "url": "u", "title": "t", "encrypted_content": "…"}]
    result = {"type": "web_search_tool_result", "tool_use_id": "s", "content": found}
    anthropic = [
        {"type": "content_block_start", "index": 0, "content_block": use},
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": '{"q":1}'},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": result},
    ]
    assert Heard(anthropic).said == [
        Call("s", "web_search", {"q": 1}, by_provider=True),
        Result("s", "ok", [{"url": "u", "title": "t"}]),
    ]
    item = {"type": "web_search_call", "id": "s", "status": "completed", "action": {"q": 1}}
    openai = [{"type": "response.output_item.done", "item": item}]
    assert Heard(openai).said == [Call("s", "web_search", {"q": 1}, by_provider=True), Result("s", "ok")]


def test_ag_uis_chunks_need_no_start_or_end():
    heard = Heard(
        [
            {"type": "TEXT_MESSAGE_CHUNK", "messageId": "u", "role": "user", "delta": "An echo"},
            {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Let "},
            {"type": "TEXT_MESSAGE_CHUNK", "delta": "me"},
            {"type": "TOOL_CALL_CHUNK", "toolCallId": "a", "toolCallName": "look", "delta": '{"n"'},
            {"type": "TOOL_CALL_CHUNK", "delta": ":1}"},
            {"type": "TOOL_CALL_CHUNK", "toolCallId": "b", "toolCallName": "find"},
            {"type": "RUN_FINISHED"},
        ]
    )
    assert (heard.text, heard.calls, heard.reason) == ("Let me", [("look", {"n": 1}), ("find", {})], "stop")


def test_an_ag_ui_agent_that_does_not_stream_answers_in_a_snapshot():
    messages = [
        {"role": role, "content": text}
        for role, text in [("assistant", "Old"), ("user", "?"), ("assistant", "New")]
    ]
    asks = {"type": "interrupt", "interrupts": [{"id": "i", "reason": "confirmation", "message": "Sure?"}]}
    heard = Heard(
        [{"type": "MESSAGES_SNAPSHOT", "messages": messages}, {"type": "RUN_FINISHED", "outcome": asks}]
    )
    assert (heard.text, heard.of(Interrupt)) == ("New", [Interrupt("i", message="Sure?")])


@pytest.mark.parametrize(
    "event",
    [
        {"error": {"message": "Overloaded"}},
        {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
        {"type": "error", "message": "Overloaded"},
        {"object": "error", "type": "InternalServerError", "message": "Overloaded"},
        {"type": "error", "errorText": "Overloaded"},
        {"type": "RUN_ERROR", "message": "Overloaded"},
        {"type": "response.failed", "response": {"error": {"message": "Overloaded"}}},
    ],
)
def test_an_error_in_the_stream_is_raised(event):
    with pytest.raises(StreamError, match="Overloaded"):
        Heard([event])


@pytest.mark.parametrize(
    ("events", "complaint"),
    [
        ([{"type": "text-delta", "id": "t"}], "'text-delta': 'delta' is missing"),
        ([{"type": "text-delta", "delta": 5}], "its text is int"),
        ([{"choices": "none"}], "malformed"),
        (["Hello"], "a value of type str.*run.write"),
        ([{"candidates": []}], "no format that relay reads"),
    ],
)
def test_a_malformed_stream_is_named(events, complaint):
    with pytest.raises(StreamError, match=complaint):
        Heard(events)


junk = st.sampled_from([None, 0, 7, True, "", "x", [], [None], {}, {"type": 1}])


def spoil(value, data):
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 3)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy = value.copy()
        copy[key] = spoil(value[key], data)
        return copy
    return data.draw(junk)


@each_api
@given(data=st.data())
def test_a_spoiled_stream_gives_text_or_a_stream_error(api, data):
    events = list(api(Turn("Hi", [("look", "{}")], reasoning="Hm", source="u")))
    place = data.draw(st.integers(0, len(events) - 1))
    events[place] = spoil(events[place], data)
    with suppress(StreamError):
        heard = Heard(events)
        assert all(isinstance(it.name, str) and isinstance(it.id, str) for it in heard.of(Call))
