import assert from "node:assert/strict";
import { test } from "node:test";
import { accepted, delta, snapshot, World } from "./world.js";

const cursor = (socket) =>
  socket
    .ops("subscribe")
    .map(({ epoch, after }) => [epoch, after])
    .at(-1);
const run = (id, created_at, ended_at = created_at) => ({ id, created_at, ended_at, text: id });

test("a new link resumes at the cursor, and repeats change nothing", async () => {
  const world = await World.following();
  await world.socket.push(accepted(1), delta(2, "a"), { type: "new.kind", session: "s", seq: 3 });
  await world.reconnect();
  assert.deepEqual(cursor(world.socket), ["e", 3]);
  await world.socket.reply("subscribe", { epoch: "other", seq: 9 });
  await world.socket.push(delta(2, "a"), delta(4, "b"));
  assert.equal(world.session.state.runs[0].text, "ab");
});

test("a gap resubscribes once, and nothing beyond it is applied", async () => {
  const { socket, session } = await World.following();
  await socket.push(accepted(1), delta(3, "b"), delta(4, "c"));
  assert.deepEqual(
    [socket.ops("subscribe").length, cursor(socket), session.state.runs[0].text],
    [2, ["e", 1], ""],
  );
  await socket.reply("subscribe");
  await socket.push(delta(2, "a"), delta(3, "b"), delta(4, "c"));
  assert.equal(session.state.runs[0].text, "abc");
});

test("a snapshot replaces the runs and the cursor at any time", async () => {
  const world = await World.following();
  await world.socket.push(accepted(1), delta(2, "a"), snapshot({ epoch: "f" }), accepted(1, "r2"));
  assert.deepEqual(
    world.session.state.runs.map(({ id }) => id),
    ["r2"],
  );
  await world.reconnect();
  assert.deepEqual(cursor(world.socket), ["f", 1]);
});

test("a subscription is asked for again while Redis is away, and a refusal is shown", async () => {
  const world = await World.following();
  await world.reconnect();
  await world.socket.refuse("subscribe", "unavailable", true);
  await world.pass(1);
  await world.socket.refuse("subscribe", "bad_request");
  await world.pass(5);
  assert.deepEqual(
    [world.socket.ops("subscribe").length, world.session.state.error.code],
    [2, "bad_request"],
  );
});

test("leaving and returning in one step sends nothing; leaving for good unsubscribes", async () => {
  const world = await World.following();
  world.leave();
  const leave = world.client.session("s").subscribe(() => {});
  await world.pass(0);
  leave();
  await world.pass(0);
  assert.deepEqual(
    world.socket.sent.map(({ op }) => op),
    ["hello", "subscribe", "unsubscribe"],
  );
});

test("a submit made offline, whose reply is then lost, is one request under one key", async () => {
  const world = await World.following();
  await world.socket.drop();
  const input = { q: "Hi" };
  const submitted = world.session.submit("a", input);
  input.q = "changed";
  await world.untilNextSocket();
  await world.accept();
  await world.reconnect();
  await world.socket.refuse("submit", "unavailable", true);
  await world.pass(3);
  await world.socket.reply("submit", { run: "r1" });
  assert.equal(await submitted, "r1");

  const [{ key }] = world.session.state.pending;
  const sent = world.sockets.flatMap((socket) => socket.ops("submit")).map(({ key, input }) => [key, input]);
  assert.deepEqual(sent, Array(3).fill([key, { q: "Hi" }]));
  await world.socket.push(accepted(1));
  assert.deepEqual(world.session.state.pending, []);
});

test("a question is never both pending and a run, even before its reply", async () => {
  const { session, socket } = await World.following();
  session.submit("a", "Hi");
  await socket.push({ ...accepted(1, "r0"), input: "From another tab" });
  assert.equal(session.state.pending.length, 1);
  await socket.push({ ...accepted(2), input: "Hi" });
  assert.deepEqual(session.state.pending, []);
});

test("a refused request is rejected, and holds up none behind it", async () => {
  const world = await World.following();
  const results = Promise.allSettled(
    ["busy", "deep", "huge", "fine"].map((input) => world.session.submit("a", input)),
  );
  await world.socket.refuse("submit", "busy", true);
  await world.socket.push({ id: null, ok: false, error: { code: "bad_request", message: "Too deep." } });
  await world.reconnect(1009);
  await world.socket.reply("submit", { run: "r1" });
  const outcomes = (await results).map(({ value, reason }) => value ?? reason.code);
  assert.deepEqual(outcomes, ["busy", "bad_request", "too_large", "r1"]);
});

test("paging back skips nothing when an old run is still going", async () => {
  const world = await World.following();
  await world.socket.push(snapshot({ runs: [run("r1", 1, null), run("r3", 3)], has_more: true }));
  world.respond = () =>
    Response.json({ runs: [{ ...run("r1", 1), text: "newer" }, run("r2", 2)], has_more: false });
  await world.session.loadEarlier();
  assert.equal(world.requests[0].path, "/v1/sessions/s?before=r3");
  assert.deepEqual(
    world.session.state.runs.map(({ text }) => text),
    ["r1", "r2", "r3"],
  );
});

const item = (run, seen = false) => ({ run, seen, ended_at: Number(run.slice(1)) });

test("the inbox keeps what came during a read, and drops older frames and erased items", async () => {
  const world = await World.following();
  let answer;
  world.respond = () => new Promise((resolve) => (answer = resolve));
  world.client.inbox.subscribe(() => {});
  await world.socket.push({ type: "inbox", item: item("r2"), unread: 2, version: 6 });
  answer(Response.json({ items: [item("r1")], unread: 1, version: 5, next: null }));
  await world.pass(0);
  await world.socket.push({ type: "inbox", item: item("r1", true), unread: 0, version: 4 });
  assert.deepEqual(world.client.inbox.state, {
    items: [item("r2"), item("r1")],
    questions: [],
    unread: 2,
    loaded: true,
    hasMore: false,
    error: null,
  });
  await world.socket.push({
    type: "inbox",
    item: { ...item("r2", true), erased: true },
    unread: 1,
    version: 7,
  });
  assert.deepEqual([world.client.inbox.state.items, world.requests.length], [[item("r1")], 1]);
});

test("the inbox's questions are the newest list, whether it was read or pushed", async () => {
  const world = await World.following();
  let answer;
  world.respond = () => new Promise((resolve) => (answer = resolve));
  const { inbox } = world.client;
  inbox.subscribe(() => {});
  await world.socket.push({ type: "questions", questions: [{ run: "r1" }, { run: "r2" }], version: 6 });
  answer(
    Response.json({ items: [], unread: 0, version: 9, questions: [{ run: "r1" }], questions_version: 5 }),
  );
  await world.pass(0);
  await world.socket.push({ type: "questions", questions: [], version: 4 });
  assert.deepEqual(inbox.state.questions, [{ run: "r1" }, { run: "r2" }]);
  await world.socket.push({ type: "questions", questions: [], version: 6 });
  assert.deepEqual([inbox.state.questions, inbox.state.unread, world.requests.length], [[], 0, 1]);
});

test("the inbox is read again after a missed frame and after a reconnect", async () => {
  const world = await World.following();
  world.respond = () => Response.json({ items: [], unread: 0, version: 1, next: null });
  world.client.inbox.subscribe(() => {});
  await world.pass(0);
  await world.socket.push({ type: "inbox", item: item("r2"), unread: 2, version: 3 });
  await world.reconnect();
  assert.equal(world.requests.length, 3);
});
