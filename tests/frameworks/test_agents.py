"""examples/agents, each in a real worker with the real library, against a local model server."""

import asyncio
import json
from contextlib import closing

import pytest

from afterword import Publisher
from tests.frameworks.model_server import ModelServer, Turn
from tests.harness.processes import until
from tests.harness.stack import API_KEY, Stack
from tests.streams.answers import IMAGE, answer, outline, upload_image

AGENTS = ["openai", "anthropic", "pydantic-ai", "langgraph", "openai-agents"]
LOOK_UP = ("order_status", '{"order": 7}')
each_example = pytest.mark.parametrize("agent", AGENTS)


@pytest.fixture(scope="module")
def model():
    with closing(ModelServer()) as server:
        yield server


@pytest.fixture(scope="module")
def hub(redis, folder, model):
    with Stack(redis, folder, files_url=f"file://{folder}/example-files") as stack:
        hub = stack.hub(wait=False)
        for agent in AGENTS:
            name = "openai-chat:local" if agent == "pydantic-ai" else "local"
            app = f"examples.agents.with_{agent.replace('-', '_')}:app"
            stack.worker(app, wait=False, env=model.environment | {"MODEL": name})
        stack.ready()
        yield hub


def calls(run):
    return [(call["tool"], call["state"]) for call in run["tools"]]


@each_example
async def test_the_model_calls_a_tool_and_the_conversation_goes_on(hub, model, user, agent):
    model.will_say(Turn("Let me look.", [LOOK_UP]), Turn("It has shipped."), Turn("You are welcome."))
    run = await answer(hub, user, agent)
    assert (run["state"], run["text"]) == ("completed", "Let me look.\n\nIt has shipped.")
    assert outline(run) == [
        ("text", "Let me look."),
        ("tool", "order_status", "ok"),
        ("text", "It has shipped."),
    ]
    assert run["metadata"] == {"model": "local", "usage": {"input_tokens": 20, "output_tokens": 6}}
    description, schema = model.offered("order_status")
    assert description == "Say where an order is."
    assert {name: it["type"] for name, it in schema["properties"].items()} == {"order": "integer"}
    assert schema["required"] == ["order"]
    [result] = model.tool_results()
    assert result.startswith("Order 7 has shipped")

    assert (await answer(hub, user, agent, "Thanks"))["text"] == "You are welcome."
    sent = json.dumps(model.conversation())
    assert sent.index("Where is order 7?") < sent.index("It has shipped.") < sent.index("Thanks")


@each_example
async def test_stopping_a_run_closes_the_models_stream(hub, model, user, agent):
    model.will_say(Turn("Once upon a time", hold=True), Turn("Still here."))
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit(agent, "Tell a story")
        await view.sees(run, lambda it: it["text"] == "Once upon a time")
        assert not model.hung_up
        await client.ok("cancel", run=run)
        await until(lambda: model.hung_up, "the client to hang up")
        stopped = await view.ended(run)
    assert (stopped["state"], stopped["text"], stopped["partial"]) == ("canceled", "Once upon a time", True)
    assert (await answer(hub, user, agent, "Go on"))["text"] == "Still here."
    assert model.conversation() == [
        ("user", "Tell a story"),
        ("assistant", "Once upon a time"),
        ("user", "Go on"),
    ]


@each_example
async def test_the_model_reads_that_a_tool_timed_out(hub, model, user, agent):
    model.will_say(Turn(calls=[LOOK_UP]), Turn("I can't tell."))
    no_time_for_tools = {"agents": {agent: {"deadline": 60, "reserve": 59.99}}}
    await hub.http("PUT", "/v1/admin/timeouts", body=no_time_for_tools, backend=True)
    try:
        run = await answer(hub, user, agent)
    finally:
        await hub.http("PUT", "/v1/admin/timeouts", body={}, backend=True)
    assert (run["state"], calls(run)) == ("completed", [("order_status", "request_timeout")])
    [result] = model.tool_results()
    assert "timed out" in result
    assert "shipped" not in result


@each_example
async def test_the_model_can_correct_its_arguments(hub, model, user, agent):
    model.will_say(Turn(calls=[("order_status", '{"order": "mine"}')]), Turn(calls=[LOOK_UP]), Turn("Done."))
    run = await answer(hub, user, agent)
    mistaken, corrected = calls(run)
    assert (run["text"], corrected) == ("Done.", ("order_status", "ok"))
    assert mistaken[1] in ("deferred", "tool_failed")
    assert ("error" if agent == "openai-agents" else "integer") in model.tool_results()[
        0
    ]  # it gives no details


@each_example
async def test_a_refusal_by_the_api_fails_the_run(hub, model, user, agent):
    model.will_say()
    run = await answer(hub, user, agent)
    assert (run["state"], run["cause"], len(model.requests)) == ("failed", "agent_error", 1)


@each_example
async def test_a_model_that_never_stops_calling_tools_fails_the_run(hub, model, user, agent):
    call = LOOK_UP if agent == "openai-agents" else ("no_such_tool", "{}")  # which would end its run at once
    model.will_say(*[Turn(calls=[call])] * 20)
    assert (await answer(hub, user, agent))["state"] == "failed"
    assert 1 < len(model.requests) < 10


@each_example
async def test_the_model_does_not_read_what_the_user_discarded(hub, model, user, agent):
    model.will_say(*(Turn(f"A{number}") for number in range(1, 5)))
    first = await answer(hub, user, agent, "My salary is 90k")
    second = await answer(hub, user, agent, "Q2")
    await answer(hub, user, agent, "Q2", replaces=second["id"])
    assert model.conversation() == [("user", "My salary is 90k"), ("assistant", "A1"), ("user", "Q2")]
    await answer(hub, user, agent, "EDITED", replaces=first["id"])
    assert model.conversation() == [("user", "EDITED")]


@each_example
async def test_a_turn_that_overlaps_a_background_run_is_remembered(hub, model, user, agent):
    model.will_say(Turn("Working", hold=True), Turn("Noon."), Turn("Yes."))
    async with hub.client(user) as client:
        view = await client.subscribe()
        slow = await client.submit(agent, "Write the report", detach_after=0)
        await view.sees(slow, lambda it: it["detached"] and it["text"] == "Working")
        await answer(hub, user, agent, "The time?")
        await client.ok("cancel", run=slow)
    await answer(hub, user, agent, "Sure?")
    assert [text for _, text in model.conversation()] == [
        "Write the report",
        "Working",
        "The time?",
        "Noon.",
        "Sure?",
    ]


async def test_after_a_timeout_continue_does_not_arrive_alone(hub, model, user):
    model.will_answer(lambda _: Turn("Step 1", hold=True))
    short = {"agents": {agent: {"deadline": 8} for agent in AGENTS}}
    await hub.http("PUT", "/v1/admin/timeouts", body=short, backend=True)
    try:
        runs = await asyncio.gather(*(answer(hub, user, agent, "Plan it", session=agent) for agent in AGENTS))
    finally:
        await hub.http("PUT", "/v1/admin/timeouts", body={}, backend=True)
    assert {run["state"] for run in runs} == {"timed_out"}
    for agent in AGENTS:
        model.will_say(Turn("Step 2"))
        await answer(hub, user, agent, "Continue", session=agent)
        assert [text for _, text in model.conversation()] == ["Plan it", "Step 1", "Continue"]


@each_example
async def test_a_job_in_the_session_is_remembered(hub, model, user, agent):
    async with Publisher(hub.url, API_KEY).job(user=user, session="s", name="export") as job:
        job.write("The export is ready.")
    model.will_say(Turn("Yes."))
    assert (await answer(hub, user, agent, "Is it?"))["text"] == "Yes."
    assert model.conversation() == [
        ("user", "[Started without a message: export]"),
        ("assistant", "The export is ready."),
        ("user", "Is it?"),
    ]


@each_example
async def test_an_image_reaches_the_model(hub, model, user, agent):
    model.will_say(Turn("A dot."))
    await answer(hub, user, agent, "What is this?", files=[await upload_image(hub, user)])
    assert sorted(model.conversation()) == [("user", "What is this?"), ("user", IMAGE)]


@each_example
async def test_an_answer_that_is_cut_short_says_so(hub, model, user, agent):
    model.will_say(Turn("Half a", reasoning="Hm.", stop="length"))
    run = await answer(hub, user, agent)
    thought = [] if agent == "langgraph" else [("reasoning", "Hm.")]  # ChatOpenAI drops `reasoning_content`
    assert outline(run) == [*thought, ("text", "Half a")]
    assert (run["state"], run["partial"], run["metadata"]["finish_reason"]) == ("completed", True, "length")


async def test_the_openai_example_runs_parallel_calls_that_have_no_index(hub, model, user):
    model.will_say(Turn(calls=[LOOK_UP, ("order_status", '{"order": 8}')], numbered=False), Turn("Both."))
    assert calls(await answer(hub, user, "openai")) == [("order_status", "ok")] * 2
    assert model.tool_results() == ["Order 7 has shipped.", "Order 8 has shipped."]


async def test_pydantic_ai_keeps_its_context_and_its_retries(hub, model, user):
    model.will_say(Turn(calls=[("order_status", '{"order": 0}')]), Turn(calls=[LOOK_UP]), Turn("Done."))
    run = await answer(hub, user, "pydantic-ai")
    assert calls(run) == [("order_status", "deferred"), ("order_status", "ok")]
    retry, result = model.tool_results()
    assert "Order numbers start at 1." in retry
    assert result == f"Order 7 has shipped to {user}."


@pytest.mark.parametrize(
    ("choice", "writes", "told"), [("Yes", [("send_refund", "ok")], "is refunded"), ("No", [], "declined")]
)
async def test_a_langgraph_interrupt_is_a_question_to_the_user(hub, model, user, choice, writes, told):
    model.will_say(Turn(calls=[("refund", '{"order": 7}')]), Turn("Done."))
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("langgraph", "Refund order 7")
        waiting = await view.sees(run, lambda it: it["state"] == "waiting")
        question = waiting["question"]
        assert (question["prompt"], question["choices"], calls(waiting)) == (
            "Refund order 7?",
            ["Yes", "No"],
            [("refund", "running")],
        )
        await client.ok("answer", run=run, question=question["question"], value=choice)
        ended = await view.ended(run)
    assert (ended["state"], ended["text"], calls(ended)) == (
        "completed",
        "Done.",
        [("refund", "ok"), *writes],
    )
    assert told in model.tool_results()[0]
