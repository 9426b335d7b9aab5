import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fold } from "../src/index.js";

const { base, vectors } = JSON.parse(readFileSync(new URL("../../tests/fold_vectors.json", import.meta.url)));

function frozen(value) {
  if (value && typeof value === "object") Object.values(Object.freeze(value)).forEach(frozen);
  return value;
}

for (const { name, events, runs } of vectors) {
  test(name, () => {
    const expected = runs.map((run) => ({ ...base, ...run }));
    assert.deepEqual(fold([], events), expected);
    const oneByOne = events.reduce((held, event) => frozen(fold(held, [frozen(event)])), []);
    assert.deepEqual(oneByOne, expected);
  });
}

test("what an event doesn't touch keeps its identity", () => {
  const before = [base, { ...base, id: "r2" }];
  const after = fold(before, [{ type: "draft.delta", run: "r2", text: "a" }]);
  assert.equal(after[0], before[0]);
  assert.equal(after[1].tools, before[1].tools);
  assert.equal(fold(before, [{ type: "new.kind", run: "r2" }]), before);
});
