import assert from "node:assert/strict";
import { test } from "node:test";
import { accepted, jwt, snapshot, World } from "./world.js";

const event = (seq, type, fields) => ({ type, session: "s", seq, run: "r1", at: seq, ...fields });
const asked = (seq) => event(seq, "question", { question: "q1", prompt: "Order?" });
const ops = ({ state }) => state.actions.map(({ op }) => op);
const ann = jwt({ sub: "ann" });

class Storage {
  items = new Map();
  key = (index) => [...this.items.keys()].reverse()[index];
  getItem = (name) => this.items.get(name);
  setItem = (name, value) => this.items.set(name, value);
  removeItem = (name) => this.items.delete(name);

  get length() {
    return this.items.size;
  }
}

test("an answer and a stop show at once, and until the run shows them", async () => {
  const { client, session, socket } = await World.following();
  await socket.push(accepted(1), asked(2));
  client.answer("r1", "q1", "Approve");
  client.cancel("r1");
  assert.deepEqual(ops(session), ["answer", "cancel"]);
  await assert.rejects(client.answer("r1", "q1", "Decline"), { code: "conflict" });
  await socket.reply("answer");
  await socket.reply("cancel");
  assert.deepEqual(ops(session), ["answer", "cancel"]);
  await socket.push(event(3, "question.closed"));
  assert.deepEqual(ops(session), ["cancel"]);
  await socket.push(event(4, "run.ended", { state: "canceled" }));
  assert.deepEqual([ops(session), socket.ops("answer").length], [[], 1]);
});

test("a refused action stops showing, and other sessions never show it", async () => {
  const { client, session, socket } = await World.following();
  await socket.push(accepted(1));
  const refused = assert.rejects(client.detach("r1"), { code: "not_found" });
  assert.deepEqual([ops(session), ops(client.session("other"))], [["detach"], []]);
  await socket.refuse("detach", "not_found");
  await refused;
  assert.deepEqual(ops(session), []);
});

test("a steer keeps its key when it is sent again, and equal ones each show once", async () => {
  const world = await World.following();
  await world.socket.push(accepted(1), event(2, "message", { input: "go" }));
  world.session.steer("r1", "go");
  world.session.steer("r1", "go");
  await world.reconnect();
  await world.socket.push(event(3, "message", { input: "go" }));
  assert.deepEqual(ops(world.session), ["steer"]);
  await world.socket.reply("steer");
  await world.socket.push(event(4, "message", { input: "go" }));
  const keys = world.sockets.flatMap((socket) => socket.ops("steer")).map(({ key }) => key);
  assert.deepEqual([ops(world.session), keys.length, keys[0]], [[], 3, keys[1]]);
  assert.notEqual(keys[1], keys[2]);
});

test("what a closed tab left is sent by that user's next client, in order", async () => {
  const storage = new Storage();
  const first = await World.start(ann, { storage });
  const left = [first.client.cancel("r1"), first.client.session("s").submit("a", "Hi", { key: "k" })];
  first.client.close();
  await Promise.allSettled(left);

  const stranger = await World.start(jwt({ sub: "bob" }), { storage });
  await stranger.accept();
  assert.equal(stranger.socket.sent.length, 1);

  const refusals = [];
  const onRefused = ({ code }, { session, input }) => refusals.push([code, session, input]);
  const next = await World.start(ann, { storage, onRefused });
  const session = next.client.session("s");
  session.subscribe(() => {});
  assert.deepEqual(session.state.pending, [{ key: "k", agent: "a", input: "Hi" }]);
  await next.accept();
  await next.socket.push(snapshot({ runs: [{ id: "r1", ended_at: null }] }));
  assert.deepEqual([ops(session), next.socket.ops("submit")], [["cancel"], []]);
  await next.socket.reply("cancel");
  await next.socket.refuse("submit", "busy", true);
  assert.deepEqual([refusals, session.state.pending, storage.length], [[["busy", "s", "Hi"]], [], 0]);
});

test("a request made before the token came is stored too", async () => {
  const storage = new Storage();
  let give;
  const world = await World.start(() => new Promise((resolve) => (give = resolve)), { storage });
  world.client.cancel("r1");
  give(ann);
  await world.pass(0);
  assert.equal(storage.length, 1);
  await world.accept();
  await world.socket.reply("cancel");
  assert.deepEqual([storage.length, world.socket.ops("cancel").length], [0, 1]);
});

test("a damaged or full storage holds nothing up", async () => {
  const storage = new Storage();
  (await World.start(ann, { storage })).client.cancel("r0");
  storage.setItem(storage.key(0), "{");
  storage.setItem = () => assert.fail("QuotaExceededError");
  const world = await World.start(ann, { storage });
  world.client.cancel("r1");
  await world.accept();
  assert.deepEqual([world.socket.ops("cancel").map(({ run }) => run), storage.length], [["r1"], 0]);
});

const inTenant = (id, more) => jwt({ sub: "ann", o: { id }, ...more });

test("what was left in one tenant is neither shown nor sent in another", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: 2e12 });
  const storage = new Storage();
  (await World.start(inTenant("acme", { sid: 1 }), { storage })).client.session("s").submit("a", "Old");
  const seen = [];
  for (const tenant of ["globex", "acme"]) {
    const world = await World.start(inTenant(tenant, { sid: 2 }), { storage });
    t.mock.timers.tick(1);
    world.client.session("t").submit("a", "New");
    const before = world.client.session("s").state.pending.length;
    await world.accept({ tenant_claim: "o.id" });
    seen.push([before, world.client.session("s").state.pending.length, world.socket.ops("submit")[0].input]);
  }
  assert.deepEqual(seen, [
    [0, 0, "New"],
    [0, 1, "Old"],
  ]);
});

for (const wasOpen of [false, true]) {
  test(`a client doesn't follow its token into another tenant (once open: ${wasOpen})`, async () => {
    let tenant = "acme";
    const world = await World.start(() => inTenant(tenant));
    const refused = assert.rejects(world.client.cancel("r1"), { code: "forbidden" });
    await (wasOpen ? world.accept({ tenant_claim: "o.id" }) : world.socket.open());
    tenant = "globex";
    await world.socket.drop(4001);
    await world.pass(1);
    if (!wasOpen) await world.accept({ tenant_claim: "o.id" });
    await refused;
    assert.equal(world.sockets.flatMap((socket) => socket.ops("cancel")).length, Number(wasOpen));
  });
}
