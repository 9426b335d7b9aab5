import assert from "node:assert/strict";
import { test } from "node:test";
import { accepted, snapshot, World } from "./world.js";

const ids = (runs) => runs.map(({ id }) => id).join(" ");
const child = (seq, run, parent, fields) => ({ ...accepted(seq, run), parent, input: run, ...fields });

/** a has two answers after it, b and b2, and c follows b. */
async function tree() {
  const world = await World.following();
  const files = [{ file: "f1" }];
  await world.socket.push(
    child(1, "a", null),
    child(2, "b", "a", { files }),
    child(3, "c", "b"),
    child(4, "b2", "a"),
  );
  return world;
}

test("the branch is the newest, or the newest through the selected run", async () => {
  const { session } = await tree();
  assert.deepEqual([ids(session.state.branch), ids(session.versions("b2"))], ["a b2", "b b2"]);
  session.select("b");
  assert.equal(ids(session.state.branch), "a b c");
  session.select("a");
  assert.deepEqual([ids(session.state.branch), session.versions("nobody")], ["a b2", []]);
});

test("a new run brings a tab that shows another version to its branch", async () => {
  const { session, socket } = await tree();
  session.select("b");
  await socket.push(child(5, "d", "b2"));
  assert.equal(ids(session.state.branch), "a b2 d");
});

test("a submit follows the shown branch, and the next follows that submit", async () => {
  const { session, socket } = await tree();
  session.select("b");
  session.submit("a", "d", { options: { model: "small" } });
  session.submit("a", "e");
  await socket.reply("submit", { run: "d" });
  const sent = socket.ops("submit").map(({ parent, options }) => [parent, options]);
  assert.deepEqual(sent, [
    ["c", { model: "small" }],
    ["d", undefined],
  ]);
});

test("regenerating twice at once is one run, and the old version goes at once", async () => {
  const { session, socket } = await tree();
  const both = Promise.all([session.regenerate("b"), session.regenerate("b")]);
  assert.equal(ids(session.state.branch), "a");
  await socket.reply("submit", { run: "b3" });
  assert.deepEqual(await both, ["b3", "b3"]);
  await socket.push(child(5, "b3", "a"));
  const sent = socket
    .ops("submit")
    .map(({ input, replaces, files, parent }) => [input, replaces, files, parent]);
  assert.deepEqual([sent, ids(session.state.branch)], [[["b", "b", ["f1"], undefined]], "a b3"]);
});

test("a refused edit brings the old version back", async () => {
  const { session, socket } = await tree();
  const refused = assert.rejects(session.edit("a", "new"), { code: "conflict" });
  assert.equal(ids(session.state.branch), "");
  await socket.refuse("submit", "conflict");
  await refused;
  assert.equal(ids(session.state.branch), "a b2");
  await assert.rejects(session.edit("nobody", "new"), { code: "not_found" });
});

test("a question made offline follows what was shown, also when the one before it is refused", async () => {
  const world = await tree();
  await world.socket.drop();
  const both = Promise.allSettled(["d", "e"].map((input) => world.session.submit("a", input)));
  await world.untilNextSocket();
  await world.accept();
  await world.socket.refuse("submit", "busy", true);
  await world.socket.reply("submit", { run: "e" });
  await both;
  const sent = world.socket.ops("submit").map(({ parent, follows }) => [parent, follows]);
  assert.deepEqual(sent, Array(2).fill(["b2", undefined]));
});

test("pages are loaded, through a failure, until the branch has its earlier turns", async () => {
  const world = await World.following();
  const run = (id, created_at, parent) => ({ id, created_at, parent, ended_at: 9 });
  await world.socket.push(snapshot({ runs: [run("c", 3, "b"), run("b2", 4, "a")], has_more: true }));
  assert.equal(world.session.state.error.code, "unavailable");
  world.respond = () => Response.json({ runs: [run("a", 1, "z"), run("b", 2, "a")], has_more: true });
  await world.pass(1);
  const { branch, error } = world.session.state;
  assert.deepEqual([ids(branch), error, world.requests.length], ["a b2", null, 2]);
});
