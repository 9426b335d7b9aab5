"""examples/agents, each in a real worker with the real library, against a local model server."""

import json
from contextlib import closing

import pytest

from tests.frameworks.model_server import ModelServer, Turn
from tests.harness.processes import until
from tests.harness.stack import Stack

AGENTS = ["openai", "anthropic", "pydantic-ai", "langgraph"]
LOOK_UP = ("order_status", '{"order": 7}')
each_example = pytest.mark.parametrize("agent", AGENTS)


@pytest.fixture(scope="module")
def model():
    with closing(ModelServer()) as server:
        yield server


@pytest.fixture(scope="module")
def hub(redis, folder, model):
    environment = {
        "OPENAI_BASE_URL": f"{model.url}/v1",
        "OPENAI_API_BASE": f"{model.url}/v1",
        "OPENAI_API_KEY": "unused",
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "unused",
        "LANGSMITH_TRACING": "false",
    }
    with Stack(redis, folder) as stack:
        hub = stack.hub(wait=False)
        for agent in AGENTS:
            name = "openai-chat:local" if agent == "pydantic-ai" else "local"
            app = f"examples.agents.with_{agent.replace('-', '_')}:app"
            stack.worker(app, wait=False, env=environment | {"MODEL": name})
        stack.ready()
        yield hub


async def answer(hub, user, agent, question="Where is order 7?"):
    return await hub.ended(user, await hub.submit(user, agent, question))


def calls(run):
    return [(call["tool"], call["state"]) for call in run["tools"]]


@each_example
async def test_the_model_calls_a_tool_and_the_conversation_goes_on(hub, model, user, agent):
    model.will_say(Turn("Let me look.", [LOOK_UP]), Turn("It has shipped."), Turn("You are welcome."))
    run = await answer(hub, user, agent)
    assert (run["state"], run["text"]) == ("completed", "Let me look.\n\nIt has shipped.")
    assert calls(run) == [("order_status", "ok")]
    description, schema = model.offered("order_status")
    assert description == "Say where an order is."
    assert {name: it["type"] for name, it in schema["properties"].items()} == {"order": "integer"}
    assert schema["required"] == ["order"]
    [result] = model.tool_results()
    assert result.startswith("Order 7 has shipped")

    assert (await answer(hub, user, agent, "Thanks"))["text"] == "You are welcome."
    sent = json.dumps(model.requests[-1]["messages"])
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
    assert (await answer(hub, user, agent))["text"] == "Still here."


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
    assert (run["text"], calls(run)) == ("Done.", [("order_status", "ok")])
    assert "integer" in model.tool_results()[0]


@each_example
async def test_a_refusal_by_the_api_fails_the_run(hub, model, user, agent):
    model.will_say()
    run = await answer(hub, user, agent)
    assert (run["state"], run["cause"], len(model.requests)) == ("failed", "agent_error", 1)


@each_example
async def test_a_model_that_never_stops_calling_tools_fails_the_run(hub, model, user, agent):
    model.will_say(*[Turn(calls=[("no_such_tool", "{}")])] * 20)
    assert (await answer(hub, user, agent))["state"] == "failed"
    assert 1 < len(model.requests) < 10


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
            [],
        )
        await client.ok("answer", run=run, question=question["question"], value=choice)
        ended = await view.ended(run)
    assert (ended["state"], ended["text"], calls(ended)) == ("completed", "Done.", writes)
    assert told in model.tool_results()[0]
