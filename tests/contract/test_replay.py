"""A durable agent continues: nothing that had finished is done again, or shown twice."""

import asyncio
import gzip
import itertools
import json
import random
from collections import Counter
from dataclasses import dataclass

import httpx2
import pytest
from structlog.testing import capture_logs

from afterword import http_client
from tests.contract.reading import hang_in, outline, shows


class Model:
    """Streams a prompt's words back, as Chat Completions does. A prompt in `cut` stalls half-way, once."""

    def __init__(self, *cut):
        self.asked, self.cut, self.statuses = Counter(), set(cut), []
        self.http = http_client(ignore=["trace"], transport=httpx2.MockTransport(self._respond))

    async def say(self, run, prompt):
        body = {"prompt": prompt, "trace": random.random()}
        async with self.http.stream("POST", "http://127.0.0.1/v1/chat", json=body) as response:
            async for line in response.aiter_lines():
                if line == "data: [DONE]":
                    return True
                if line:
                    run.write(json.loads(line.removeprefix("data: ")))
        return False

    def _respond(self, request):
        prompt = json.loads(request.content)["prompt"]
        self.asked[prompt] += 1

        async def events():
            if prompt in self.cut:
                self.cut.remove(prompt)
                yield b'data: "to be cut "\n\n'
                await asyncio.Future()
            for word in prompt.split():
                yield f"data: {json.dumps(word + ' ')}\n\n".encode()
                await asyncio.sleep(0.001)
            if "truncated" not in prompt:
                yield b"data: [DONE]\n\n"

        status = self.statuses.pop(0) if self.statuses else 200
        return httpx2.Response(status, headers={"content-type": "text/event-stream"}, content=events())


async def test_only_the_call_that_was_cut_is_made_again(app, play):
    model, made = Model("step three", "step five"), Counter()

    @dataclass
    class Hit:
        number: int

    @app.tool
    async def search(number) -> Hit:
        made[number] += 1
        return Hit(number)

    @app.agent(durable=True)
    async def agent(run):
        run.reason(f"At {await run.step('now', next, clock)}.")
        for number, name in enumerate(["one", "two", "three", "four", "five"]):
            await model.say(run, f"step {name}")
            run.source(f"https://{(await search(number)).value.number}.example")
            run.milestone(name)

    clock = itertools.count()
    run = await play(
        agent, interrupts=[shows("to be cut"), lambda it: shows("four")(it) and shows("to be cut")(it)]
    )
    steps = enumerate(["one", "two", "three", "four", "five"])
    assert outline(run) == [
        "<reasoning At 0.>",
        *(
            it
            for n, name in steps
            for it in (f"step {name} ", "<search ok>", f"<source https://{n}.example>")
        ),
    ]
    assert [prompt for prompt, times in model.asked.items() if times > 1] == ["step three", "step five"]
    assert (run["attempt"], set(made.values()), len(run["milestones"])) == (3, {1}, 5)


async def test_a_finished_sub_agent_keeps_its_parts_and_a_cut_one_goes_on_in_its_place(app, play):
    model, orders = Model("slow two"), []

    @app.tool(writes=True)
    async def order(name):
        orders.append(name)

    @app.tool
    async def delegate(name):
        run = runs[-1]
        await asyncio.sleep(0.3 if name == "slow" and run.attempt == 1 else 0)
        await model.say(run, f"{name} one")
        await order(name)
        await model.say(run, f"{name} two")
        return name

    @app.agent(durable=True)
    async def agent(run):
        runs.append(run)
        run.write(str([it.value for it in await asyncio.gather(delegate("quick"), delegate("slow"))]))

    runs = []
    run = await play(agent, interrupts=[shows("to be cut")])
    assert outline(run) == [
        *["<delegate ok>"] * 2,
        *("quick one ", "<order ok>", "quick two slow one ", "<order ok>", "slow two ['quick', 'slow']"),
    ]
    assert (orders, model.asked.most_common(2)[1][1], model.asked["slow two"]) == (["quick", "slow"], 1, 2)


async def test_a_failed_or_truncated_response_is_not_recorded(app, play):
    model = Model()
    model.statuses = [500]

    @app.agent(durable=True)
    async def agent(run):
        for prompt in ("refused", "truncated", "whole"):
            await model.say(run, prompt)
        run.write("Done.")
        await hang_in(run, 1)

    with capture_logs() as logs:
        await play(agent, interrupts=[shows("Done.")])
    assert model.asked == {"refused": 2, "truncated": 2, "whole": 1}
    assert not [it for it in logs if it["log_level"] == "warning"]


async def test_a_compressed_response_is_recorded_as_its_reader_gets_it(app, play):
    requests = []

    def respond(request):
        requests.append(request)
        return httpx2.Response(200, headers={"content-encoding": "gzip"}, content=gzip.compress(b'"Hello"'))

    @app.agent(durable=True)
    async def agent(run):
        async with http_client(transport=httpx2.MockTransport(respond)) as http:
            run.write((await http.get("http://127.0.0.1/greeting")).json())
        await hang_in(run, 1)

    assert ((await play(agent, interrupts=[shows("Hello")]))["text"], len(requests)) == ("Hello", 1)


async def test_a_question_parks_the_run_after_the_calls_beside_it_have_finished(app, play):
    made = []

    @app.tool
    async def slow():
        made.append("slow")
        await asyncio.sleep(0.5)

    @app.tool
    async def approve(run):
        return await run.ask("Order?", ["yes"])

    @app.agent(durable=True)
    async def agent(run):
        run.write("Before. ")
        _, approved = await asyncio.gather(slow(), approve(run))
        run.write(f"{approved.value}, ")
        run.write(await run.ask("And?"))

    run = await play(agent, answers=["yes", "no more"])
    assert outline(run) == [
        "Before. ",
        "<slow ok>",
        "<approve ok>",
        "<Order? yes>",
        "yes, ",
        "<And? no more>",
        "no more",
    ]
    assert (run["attempt"], made) == (3, ["slow"])


async def test_a_replay_that_goes_astray_says_where_and_asks_again_without_parking(app, play, quick_stall):
    model = Model()

    @app.agent(durable=True)
    async def agent(run):
        await model.say(run, f"time {run.attempt}")
        run.write(await run.ask("Send it?"))

    with capture_logs() as logs:
        run = await play(agent, answers=["old", "new"])
    assert (outline(run), run["attempt"]) == (["time 2 ", "<Send it? old>", "<Send it? new>", "new"], 2)
    [warning] = [it for it in logs if "another way" in it["event"]]
    assert (warning["first_difference"], warning["fields"]) == ("POST 127.0.0.1 …/chat", ["prompt"])
    assert "run.step" in warning["usual_causes"]


async def test_no_new_write_is_made_while_a_recorded_one_is_left_out(app, play, quick_stall):
    made = []
    refund, charge = (app.tool(name=name, writes=True)(lambda name=name: made.append(name)) for name in "ab")

    @app.agent(durable=True)
    async def agent(run):
        await (refund if run.attempt == 1 else charge)()
        run.write("Done.")
        await hang_in(run, 1)

    run = await play(agent, interrupts=[shows("Done.")])
    assert (run["state"], run["metadata"], made) == ("failed", {"diverged": True}, ["a"])
    assert "nothing is done twice" in run["error"] and run["error"].endswith("carried out: a.")


@pytest.mark.parametrize("cut_in", [1, 2])
async def test_messages_state_and_resets_replay_as_they_were(app, play, cut_in):
    @app.agent(durable=True, steerable=True)
    async def agent(run):
        run.write("Placeholder")
        await run.step("clear", run.reset)
        visits = await run.load("visits") or 0
        await run.save("visits", visits + 1)
        run.write(f"{visits} {await run.incoming()} ")
        await run.step("mark", run.data, "attempt", "first")
        run.write(f"{await run.incoming()}.")
        await hang_in(run, *range(1, cut_in + 1))

    run = await play(agent, incoming=["EU"], interrupts=[shows("[].", it + 1) for it in range(cut_in)])
    assert outline(run) == ["<message EU>", "0 ['EU'] ", "<data attempt>", "[]."]
    assert run["forwarded"] == 0


@pytest.mark.parametrize("durable", [True, False])
async def test_a_step_whose_model_stopped_early_still_did_after_a_restart(app, play, durable):
    @app.agent(durable=durable)
    async def agent(run):
        await run.step("model", run.incomplete, "length")
        run.write("Cut")
        await hang_in(run, 1)

    run = await play(agent, interrupts=[shows("Cut", 1)])
    assert (run["attempt"], run["partial"], run["metadata"]) == (2, True, {"finish_reason": "length"})


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", b'{"prompt": "Hi"}'),
        ("application/x-ndjson", b'{"index": "docs"}\n{"query": "Hi"}\n'),
        ("application/json", rb'{"prompt": "\ud83d", "bias": NaN}'),
    ],
)
async def test_any_body_is_recorded_and_two_ports_keep_their_own_answers(app, play, content_type, body):
    asked = []

    async def respond(request):
        asked.append(request.url.port)
        await asyncio.sleep(0.02 if request.url.port == 8001 else 0)
        return httpx2.Response(200, json=request.url.port)

    http = http_client(transport=httpx2.MockTransport(respond), headers={"content-type": content_type})

    @app.agent(durable=True)
    async def agent(run):
        posts = [http.post(f"http://127.0.0.1:{port}/v1/chat", content=body) for port in (8001, 8002)]
        run.write(str([it.json() for it in await asyncio.gather(*posts)]))
        await hang_in(run, 1)

    run = await play(agent, interrupts=[shows("]")])
    assert (run["text"], asked) == ("[8001, 8002]", [8001, 8002])
