import assert from "node:assert/strict";
import { test } from "node:test";
import { accepted, jwt, snapshot, World } from "./world.js";

async function waits(random, count) {
  const world = await World.start();
  world.random = random;
  const seconds = [];
  while (seconds.length < count) {
    await world.socket.drop();
    seconds.push(Number((await world.untilNextSocket()).toFixed(3)));
  }
  return seconds;
}

test("the wait between attempts doubles up to a limit, with jitter", async () => {
  assert.deepEqual(await waits(1, 7), [0.5, 1, 2, 4, 8, 15, 15]);
  assert.deepEqual(await waits(0, 3), [0.1, 0.2, 0.4]);
});

test("a hub that accepts and drops at once is not hammered, and a lasting link clears the count", async () => {
  const world = await World.following();
  await world.reconnect();
  await world.reconnect();
  await world.socket.drop();
  assert.equal(await world.untilNextSocket(), 2);
  await world.accept();
  await world.pass(6);
  await world.socket.drop();
  assert.equal(await world.untilNextSocket(), 0.5);
});

test("clients of a restarting hub spread out", async () => {
  const world = await World.following();
  await world.socket.drop(4000);
  assert.equal(await world.untilNextSocket(), 2);
});

test("waking reconnects at once", async () => {
  const world = await World.following();
  await world.socket.drop();
  world.wake();
  await world.pass(0);
  assert.equal(world.sockets.length, 2);
});

test("waking finds a dead link in three seconds, and leaves a live one", async () => {
  const world = await World.following();
  world.wake();
  await world.socket.reply("ping");
  await world.pass(4);
  assert.equal(world.status, "open");
  world.wake();
  await world.pass(3);
  assert.equal(world.status, "reconnecting");
});

test("a silent link is pinged, and given up within the heartbeat", async () => {
  const world = await World.following();
  await world.pass(14);
  await world.socket.reply("ping");
  await world.pass(20.9);
  assert.equal(world.status, "open");
  await world.pass(0.1);
  assert.equal(world.status, "reconnecting");
  assert.ok(world.socket.closed);
});

test("a replaced socket's traffic is ignored", async () => {
  const world = await World.following();
  const old = world.socket;
  await world.reconnect();
  await old.push(accepted(1));
  await old.drop(4100);
  assert.deepEqual([world.status, world.session.state.runs], ["open", []]);
});

test("a token is renewed on the open socket before it expires", async () => {
  let made = 0;
  const world = await World.following(() => jwt({ sub: "u", exp: 10 * ++made }));
  await world.pass(9);
  assert.equal(world.socket.ops("hello")[1].token, jwt({ sub: "u", exp: 20 }));
  assert.equal(world.sockets.length, 1);
});

test("a token is asked for again after 4001, and not after other closes", async () => {
  let made = 0;
  const world = await World.following(() => `t${++made}`);
  await world.reconnect();
  await world.socket.drop();
  await world.untilNextSocket();
  await world.socket.open();
  await world.socket.refuse("hello", "unauthorized");
  await world.reconnect(4001);
  assert.deepEqual(
    world.sockets.map((socket) => socket.sent[0].token),
    ["t1", "t1", "t1", "t2"],
  );
});

test("a token callback that fails or hangs is called again", async () => {
  const results = [() => Promise.reject(new Error("down")), () => new Promise(() => {}), () => "t"];
  const world = await World.start(() => results.shift()());
  assert.match(world.client.connection.state.error.message, /down/);
  await world.untilNextSocket();
  await world.accept();
  assert.equal(world.status, "open");
});

for (const [what, token, code] of [
  ["a bad token", () => "t", 4100],
  ["an expired token that can't be renewed", "t", 4001],
]) {
  test(`${what} ends the client, and rejects what waits`, async () => {
    const world = await World.start(token);
    const rejected = assert.rejects(world.client.cancel("r1"), { code: "unauthorized" });
    await world.socket.open();
    await world.socket.refuse("hello", "unauthorized");
    await world.socket.drop(code);
    await rejected;
    assert.deepEqual([world.status, world.timers.size], ["closed", 0]);
  });
}

test("one user's place and questions never pass to another", async () => {
  const users = ["ann", "bob"];
  const world = await World.following(() => jwt({ sub: users.shift() }));
  await world.socket.drop(4001);
  await world.pass(1);
  assert.deepEqual([world.status, world.client.connection.state.error.code], ["closed", "forbidden"]);
});

test("closing leaves no socket, timer or listener", async () => {
  const world = await World.following(() => jwt({ exp: 100 }));
  world.client.close();
  assert.deepEqual([world.socket.closed, world.timers.size, world.wake], [true, 0, null]);
});

test("a fallback that hangs doesn't keep the client from its socket for long", async () => {
  const world = await World.start();
  world.respond = ({ signal }) => new Promise((_, reject) => (signal.onabort = reject));
  await world.socket.drop();
  assert.equal(await world.untilNextSocket(), 10.5);
});

async function overSse() {
  const world = await World.start();
  world.respond = ({ path }) =>
    path.endsWith("/events")
      ? new Response(new ReadableStream({ start: (stream) => (world.stream = stream) }), {
          headers: { "Afterword-Heartbeat": "2" },
        })
      : Response.json({ id: "r1" });
  world.session = world.client.session("s");
  world.session.subscribe(() => {});
  await world.pass(5); // the upgrade is swallowed
  return world;
}

test("without an upgrade it reads SSE, cut anywhere, and resumes after silence", async () => {
  const world = await overSse();
  const frames = [
    snapshot(),
    accepted(1),
    { type: "draft.delta", session: "s", seq: 2, run: "r1", text: "收入📈" },
  ];
  const text = `: open\n\n${frames.map((frame) => `id: e:${frame.seq}\ndata: ${JSON.stringify(frame)}\n\n`).join("")}`;
  for (const byte of Buffer.from(text)) world.stream.enqueue(Uint8Array.of(byte));
  await world.pass(1);
  assert.deepEqual(
    [world.client.connection.state.transport, world.session.state.runs[0].text],
    ["sse", "收入📈"],
  );
  await world.untilNextSocket();
  await world.socket.drop();
  assert.equal(world.requests.at(-1).headers["Last-Event-ID"], "e:2");
});

test("from SSE it returns to a socket when one can be had", async () => {
  const world = await overSse();
  world.stream.enqueue(Buffer.from(": ping\n\n"));
  await world.pass(3);
  world.stream.enqueue(Buffer.from(": ping\n\n"));
  await world.pass(2);
  await world.socket.open();
  await world.accept();
  assert.equal(world.client.connection.state.transport, "websocket");
  assert.ok(world.requests.at(-1).signal.aborted);
  assert.equal(world.socket.ops("subscribe").length, 1);
});
