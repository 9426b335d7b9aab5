import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { linksIn, render, renderSoFar, withoutLooseEnds } from "../pages/chat/markdown/html.js";

const vectors = JSON.parse(readFileSync(new URL("../../tests/markdown_vectors.json", import.meta.url)));
const cut = JSON.parse(readFileSync(new URL("../../tests/cut_markdown_vectors.json", import.meta.url)));

for (const { name, markdown, html } of vectors) test(name, () => assert.equal(render(markdown), html));

test("a text rendered in pieces equals the whole, at every character", () => {
  const texts = vectors.map(({ markdown }) => markdown);
  const whole =
    texts.filter((text) => text !== "$$\nx\n=").join("\n\n") + "\n\n1. a\n\n2. b\r\n\r\n3. c\n\nend";
  const links = linksIn(whole);
  let [start, settled] = [0, ""];
  for (let end = 1; end <= whole.length; end++) {
    const piece = renderSoFar(whole.slice(start, end), links);
    start += piece.length;
    settled += piece.settled;
    assert.equal(settled + piece.open, render(whole.slice(0, end), links));
  }
  assert.ok(start > 0.9 * whole.length);
});

test("a draft hides only the marks that wait for their other half", () => {
  for (const [draft, shown = draft] of [
    ...cut.slice(0, -1), // a draft's last fence may still grow
    ["Steps:\n-", "Steps:\n"],
    ["Look:\n\n| a | b |\n|--", "Look:\n\n"],
    ["| a |\n|-|\n| 1 |"],
    ["From $5 to **$", "From $5 to"],
    ["So $x$ "],
    ["So $$x$$"],
    ["It costs \\$"],
  ]) {
    assert.equal(withoutLooseEnds(draft), shown);
  }
});

test("prices and variables are never a formula, wherever the draft has got to", () => {
  for (const text of [
    "Revenue was $1,134,441, up 9.7%. That is **$403,262** of profit.",
    'Between $5-$10, or $5/$6, ~$7, US$8, *$9* and "$10".',
    "Look in $HOME/$USER or $HOME/${APP}.",
    "| Plan | Price |\n|-|-|\n| A | $5–$10 |",
  ]) {
    for (let end = 1; end <= text.length; end++) {
      assert.doesNotMatch(render(withoutLooseEnds(text.slice(0, end))), /class="math"/);
    }
  }
});
