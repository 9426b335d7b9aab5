"""Remote agents in a real worker, in front of real endpoints of each protocol."""

import json
import sys

import httpx2
import pytest

from tests.harness.processes import Process, free_port, until
from tests.harness.stack import Stack
from tests.streams.answers import IMAGE, answer, outline, reply, upload_image
from tests.streams.wire import Turn

LOOK_UP, REFUND = ("order_status", '{"order": 7}'), ("refund", '{"order": 7}')
WITH_TOOLS = ["ai-sdk", "pydantic-ai", "langgraph"]
each_endpoint = pytest.mark.parametrize("agent", [*WITH_TOOLS, "openai"])


@pytest.fixture(scope="module")
def ag_ui(model, folder):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "tests.streams.ag_ui_apps:api", "--port", port]
    server = Process(command, folder / "ag-ui.log", ready="Uvicorn running", env=model.environment).start()
    yield f"http://127.0.0.1:{port}"
    server.kill()


@pytest.fixture(scope="module")
def stack(redis, folder, model, route, ag_ui):
    remotes = {
        "ai-sdk": {"url": f"{route}/api/chat"},
        "pydantic-ai": {"url": f"{ag_ui}/pydantic-ai", "protocol": "ag-ui"},
        "langgraph": {"url": f"{ag_ui}/langgraph", "protocol": "ag-ui"},
        "own-ids": {"url": f"{ag_ui}/langgraph", "protocol": "ag-ui", "ids": "client"},
        "openai": {
            "url": f"{model.url}/v1",
            "protocol": "openai",
            "model": "local",
            "allow_options": ["seed"],
        },
    }
    with Stack(redis, folder, lease=2, files_url=f"file://{folder}/remote-files") as stack:
        stack.hubs = [stack.hub(wait=False)]
        environment = {"TEST_REMOTES": json.dumps(remotes)}
        stack.the_worker = stack.worker("tests.streams.remote_app:app", wait=False, env=environment)
        yield stack.ready()


@pytest.fixture
def hub(stack):
    return stack.hubs[0]


@pytest.fixture
def refunds(route, ag_ui):
    """Gives those made since it was last called."""
    return lambda: [order for origin in (route, ag_ui) for order in httpx2.get(f"{origin}/refunds").json()]


@pytest.mark.parametrize("agent", WITH_TOOLS)
async def test_the_endpoints_tools_are_parts_and_it_sees_their_results_again(hub, model, user, agent):
    model.will_say(Turn("Let me look.", [LOOK_UP]), Turn("Shipped."), Turn("Welcome."))
    run = await answer(hub, user, agent)
    assert (run["state"], run["partial"]) == ("completed", False)
    assert outline(run)[:3] == [
        ("text", "Let me look."),
        ("tool", "order_status", "ok"),
        ("text", "Shipped."),
    ]
    assert [(it["input"], it["output"]) for it in run["tools"]] == [
        ({"order": 7}, {"order": 7, "status": "shipped"})
    ]

    assert (await answer(hub, user, agent, "Thanks"))["text"] == "Welcome."
    assert [text for _, text in model.conversation()] == [
        "Where is order 7?",
        "Let me look.",
        "Shipped.",
        "Thanks",
    ]
    assert [json.loads(it)["status"] for it in model.tool_results()] == ["shipped"]


@each_endpoint
async def test_the_endpoint_gets_the_branch_and_not_what_was_discarded(hub, model, user, agent):
    model.will_say(*(Turn(f"A{number}") for number in range(1, 6)))
    first = await answer(hub, user, agent, "My salary is 90k")
    second = await answer(hub, user, agent, "Q2")
    await answer(hub, user, agent, "Q2", replaces=second["id"])
    assert model.conversation() == [("user", "My salary is 90k"), ("assistant", "A1"), ("user", "Q2")]
    await answer(hub, user, agent, "EDITED", replaces=first["id"])
    await answer(hub, user, agent, "Q3")
    assert model.conversation() == [("user", "EDITED"), ("assistant", "A4"), ("user", "Q3")]


@pytest.mark.parametrize("page", ["ag-ui", "ai-sdk"])
async def test_an_ag_ui_endpoint_keeps_its_thread_under_the_pages_ids(hub, model, user, ag_ui, page):
    async def ask(*questions, **fields):
        messages = [
            {"id": id, "role": "user", "content": text, "parts": [{"type": "text", "text": text}]}
            for id, text in questions
        ]
        body = {"id": user, "threadId": user, "runId": questions[-1][1], "messages": messages}
        response = await hub.http("POST", f"/{page}/own-ids", user, body | fields)
        assert f'"delta":"A{len(model.requests)}"' in response.text
        kept = httpx2.get(f"{ag_ui}/threads/{user}").json()
        assert kept[::2] == list(map(list, questions))
        return [text for _, text in kept]

    model.will_say(Turn("A1"), Turn("A2"), Turn("A3"), Turn("A4"))
    await ask(first := ("m1", "Q1"))
    assert await ask(first, ("m2", "Q2")) == ["Q1", "A1", "Q2", "A2"]
    assert await ask(first, edited := ("m2", "Edited"), messageId="m2") == ["Q1", "A1", "Edited", "A3"]
    assert await ask(first, edited, ("m3", "Q3")) == ["Q1", "A1", "Edited", "A3", "Q3", "A4"]


async def test_two_users_sessions_of_one_name_are_two_threads(hub, model, user):
    model.will_say(Turn("A1"), Turn("A2"), Turn("B1"))
    for question in ("My salary is 90k", "Remember that"):
        await answer(hub, user, "langgraph", question)
    await answer(hub, f"{user}-other", "langgraph", "My salary is 90k")
    model.will_say(Turn("A3"))
    await answer(hub, user, "langgraph", "Well?")
    assert [text for _, text in model.conversation()] == [
        "My salary is 90k",
        "A1",
        "Remember that",
        "A2",
        "Well?",
    ]


@pytest.mark.parametrize(
    "agent", ["ai-sdk", "pydantic-ai", "openai"]
)  # LangGraph's adapter reads on by itself
async def test_stop_closes_the_request_and_the_next_turn_sees_the_draft(hub, model, user, agent):
    model.will_say(Turn("Once upon a time", hold=True), Turn("There was"))
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit(agent, "Tell a story")
        await view.sees(run, lambda it: it["text"] == "Once upon a time")
        assert not model.hung_up
        await client.ok("cancel", run=run)
        await until(lambda: model.hung_up, "the endpoint to hang up on its model")
    await answer(hub, user, agent, "Go on")
    assert [text for _, text in model.conversation()] == ["Tell a story", "Once upon a time", "Go on"]


def roles(model):
    return [it["role"] for it in model.requests[-1]["messages"]]


async def stopped(hub, user, agent, when):
    run = await hub.submit(user, agent, "Where is order 7?")
    async with hub.client(user) as client:
        await (await client.subscribe()).sees(run, when)
        await client.ok("cancel", run=run)


@pytest.mark.parametrize("agent", WITH_TOOLS)
@pytest.mark.parametrize(
    ("after", "words"),
    [
        ([Turn()], None),
        ([Turn("It is", stop="length")], "It is"),
        ([Turn("It is", hold=True)], "It is"),
        ([], None),
    ],
    ids=["no text", "length", "stopped", "failed"],
)
async def test_a_finished_call_stays_however_its_turn_ends(hub, model, user, agent, after, words):
    model.will_say(Turn(calls=[LOOK_UP]), *after)
    if after and after[0].hold:
        await stopped(hub, user, agent, lambda it: it["text"] == words)
    else:
        await answer(hub, user, agent)
    for question, later in (("Well?", []), ("Thanks", ["assistant", "user"])):
        model.will_say(Turn("Shipped."))
        assert (await answer(hub, user, agent, question))["text"] == "Shipped."
        assert [json.loads(it)["status"] for it in model.tool_results()] == ["shipped"]
        assert roles(model) == ["user", "assistant", "tool", "assistant", "user", *later]
        assert words is None or model.conversation()[1] == ("assistant", words)


@pytest.mark.parametrize("agent", WITH_TOOLS)
async def test_a_turn_that_is_stopped_at_an_approval_leaves_no_call_open(hub, model, user, refunds, agent):
    model.will_say(Turn(calls=[LOOK_UP]), Turn(calls=[REFUND]), Turn("Fine."))
    await stopped(hub, user, agent, lambda it: it["question"])
    assert ((await answer(hub, user, agent, "Leave it"))["text"], refunds()) == ("Fine.", [])
    assert roles(model) == ["user", "assistant", "tool", "assistant", "tool", "assistant", "user"]
    assert "shipped" in model.tool_results()[0]


@each_endpoint
@pytest.mark.parametrize("ending", ["stopped", "failed"])
async def test_the_roles_alternate_after_a_turn_with_no_answer(hub, model, user, agent, ending):
    if ending == "stopped":
        model.will_say(Turn(reasoning="Hm.", hold=True))
        run = await hub.submit(user, agent, "Where is order 7?")
        await until(lambda: model.requests)
        await hub.http("POST", f"/v1/runs/{run}/cancel", user)
    else:
        model.will_say()
        await answer(hub, user, agent)
    model.will_say(Turn("Shipped."), Turn("Welcome."))
    await answer(hub, user, agent, "Well?")
    await answer(hub, user, agent, "Thanks")
    assert roles(model) == ["user", "assistant", "user", "assistant", "user"]
    assert [text for _, text in model.conversation()[::2]] == ["Where is order 7?", "Well?", "Thanks"]


@pytest.mark.parametrize("agent", WITH_TOOLS)
@pytest.mark.parametrize(("choice", "made"), [("Yes", [7]), ("No", [])])
async def test_an_approval_is_a_question(hub, model, user, refunds, agent, choice, made):
    model.will_say(Turn("One moment.", [REFUND]), Turn("Done."), Turn("Bye."))
    run = await hub.submit(user, agent, "Refund order 7")
    question = await reply(hub, user, run, choice)
    assert question["choices"] == ["Yes", "No"]
    assert "7" in json.dumps([question["prompt"], question["details"]])
    ended = await hub.ended(user, run)
    state = "ok" if made or agent == "langgraph" else "user_canceled"
    assert (ended["state"], refunds(), len(model.requests)) == ("completed", made, 2)
    assert [part for part in outline(ended) if part[0] not in ("source", "data")] == [
        ("text", "One moment."),
        ("tool", "refund", state),
        ("question", question["prompt"], choice),
        ("text", "Done."),
    ]
    assert ended["parts"][1]["type"] == "tool"
    assert ((await answer(hub, user, agent, "Thanks"))["text"], refunds()) == ("Bye.", [])


async def test_two_approvals_in_a_row_each_act_once(hub, model, user, refunds):
    model.will_say(Turn(calls=[REFUND]), Turn(calls=[("refund", '{"order": 8}')]), Turn("Done."))
    run = await hub.submit(user, "ai-sdk", "Refund both")
    for _ in range(2):
        await reply(hub, user, run, "Yes")
    assert ((await hub.ended(user, run))["text"], refunds(), len(model.requests)) == ("Done.", [7, 8], 3)


async def test_an_approved_request_is_not_sent_again_when_its_worker_is_lost(
    stack, hub, model, user, refunds
):
    model.will_say(Turn(calls=[REFUND]), Turn("It is", hold=True), Turn("Again"))
    run = await hub.submit(user, "ai-sdk", "Refund order 7")
    await reply(hub, user, run, "Yes")
    async with hub.client(user) as client:
        await (await client.subscribe()).sees(run, lambda it: it["text"] == "It is")
    stack.the_worker.kill()
    stack.the_worker.start()
    ended = await hub.ended(user, run)
    assert (ended["state"], refunds(), len(model.requests)) == ("failed", [7], 2)
    assert "may or may not have been carried out" in ended["error"]
    model.will_say(Turn("It was refunded."))
    await answer(hub, user, "ai-sdk", "Well?")
    assert (model.tool_results(), refunds()) == (["refunded"], [])


async def test_a_browser_call_outlives_its_worker_and_the_next_turn_sees_its_result(stack, hub, model, user):
    model.will_say(Turn("Where are you?", [("locate", "{}")]), Turn("Nice."), Turn("Bye."))
    run = await hub.submit(user, "ai-sdk", "Weather?")

    async def asked():
        return (await hub.run(user, run))["question"]

    question = (await until(asked))["question"]
    stack.the_worker.kill()
    stack.the_worker.start()
    await hub.http("POST", f"/v1/runs/{run}/answer", user, {"question": question, "value": "Oslo"})
    ended = await hub.ended(user, run)
    assert [(it["tool"], it["state"], it["output"]) for it in ended["tools"]] == [("locate", "ok", "Oslo")]
    assert (ended["state"], len(model.requests)) == ("completed", 2)
    await answer(hub, user, "ai-sdk", "Thanks")
    assert model.tool_results() == ["Oslo"]


@pytest.mark.parametrize("agent", ["ai-sdk", "openai"])
async def test_reasoning_and_an_answer_that_is_cut_short_come_through(hub, model, user, agent):
    model.will_say(Turn("Half a", reasoning="Hm.", stop="length"))
    run = await answer(hub, user, agent)
    assert outline(run)[:2] == [("reasoning", "Hm."), ("text", "Half a")]
    assert (run["state"], run["partial"], run["metadata"]["finish_reason"]) == ("completed", True, "length")


@each_endpoint
async def test_a_failure_behind_the_endpoint_fails_the_run(hub, model, user, agent):
    model.will_say()
    run = await answer(hub, user, agent)
    assert (run["state"], run["error"], len(model.requests)) == ("failed", None, 1)


async def test_options_reach_the_endpoint_but_replace_nothing(hub, model, user):
    forged = {"temperature": 0.5, "seed": 3, "model": "dear", "messages": [], "stream": False}
    model.will_say(Turn("One"), Turn("Two"))
    await answer(hub, user, "ai-sdk", "Hi", options=forged, session="one")
    assert (model.requests[-1]["temperature"], model.conversation()) == (0.5, [("user", "Hi")])
    await answer(hub, user, "openai", "Hi", options=forged, session="two")
    request = model.requests[-1]
    assert (request["seed"], request["model"], request["stream"], "temperature" in request) == (
        3,
        "local",
        True,
        False,
    )
    assert model.conversation() == [("user", "Hi")]


@each_endpoint
async def test_an_image_reaches_the_model_in_this_turn_and_the_next(hub, model, user, agent):
    model.will_say(Turn("A dot."), Turn("Black."))
    await answer(hub, user, agent, "What is this?", files=[await upload_image(hub, user)])
    assert sorted(model.conversation()) == [("user", "What is this?"), ("user", IMAGE)]
    await answer(hub, user, agent, "Its colour?")
    assert model.conversation().count(("user", IMAGE)) == 1
