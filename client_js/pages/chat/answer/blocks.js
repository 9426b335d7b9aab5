/** @import {Call, FileEntry, Part, Run} from "../../../src/index.js" */
/** @import {Action} from "./context.js" */
import { ownParts } from "../../../src/branches.js";
import { isOwn } from "../runs.js";

/** @typedef {Extract<Part, {type: "question"}>} QuestionPart */
/** @typedef {Extract<Part, {type: "source"}>} SourcePart */

/**
 * What the page draws as one piece.
 * @typedef {{kind: "text" | "reasoning", text: string}
 *   | {kind: "calls", items: Call[]}
 *   | {kind: "sources", items: SourcePart[]}
 *   | {kind: "files", items: FileEntry[]}
 *   | {kind: "chart"}
 *   | {kind: "question", part: QuestionPart}
 *   | {kind: "message", input: unknown, author?: string | null, isPending: boolean}} Block
 */

/**
 * A run's parts in order, with neighbours of one kind gathered, and then the messages still on their way to it.
 * @param {Run} run
 * @param {readonly Action[]} actions
 */
export function blocksOf(run, actions) {
  /** @type {Block[]} */
  const blocks = [];
  const calls = new Map(run.tools.map((call) => [call.call, call]));
  const colleague = isOwn(run) ? null : run.author;
  for (const part of ownParts(run)) {
    if (part.type === "question" && part.browser) continue;
    const last = blocks.at(-1);
    if (part.type === "text") addText(blocks, part.text);
    else if (part.type === "reasoning") blocks.push({ kind: "reasoning", text: part.text });
    else if (part.type === "question") blocks.push({ kind: "question", part });
    else if (part.type === "message" && part.input !== null)
      blocks.push({
        kind: "message",
        input: part.input,
        author: part.author ?? colleague,
        isPending: false,
      });
    else if (part.type === "data" && part.name === "chart") blocks.push({ kind: "chart" });
    else if (part.type === "source" && last?.kind === "sources") last.items.push(part);
    else if (part.type === "source") blocks.push({ kind: "sources", items: [part] });
    else if (part.type === "file" && last?.kind === "files") last.items.push(part);
    else if (part.type === "file") blocks.push({ kind: "files", items: [part] });
    else if (part.type === "tool") {
      const call = calls.get(part.call);
      if (call && last?.kind === "calls") last.items.push(call);
      else if (call) blocks.push({ kind: "calls", items: [call] });
    }
  }
  for (const { op, input } of actions)
    if (op === "steer") blocks.push({ kind: "message", input, isPending: true });
  return blocks;
}

/**
 * A source, a user's message or a chart can arrive in the middle of a sentence, a table or a piece of code. So
 * the text before it runs on to the end of its paragraph, and only the rest comes after it.
 * @param {Block[]} blocks
 * @param {string} text
 */
function addText(blocks, text) {
  const open = blocks.findLast(({ kind }) => !["sources", "files", "message", "chart"].includes(kind));
  let rest = text;
  if (open?.kind === "text") {
    const whole = open.text + text;
    const end = open === blocks.at(-1) ? whole.length : endOfParagraph(whole, open.text.length);
    [open.text, rest] = [whole.slice(0, end), whole.slice(end)];
  }
  if (rest.trim()) blocks.push({ kind: "text", text: rest });
}

/**
 * The first place, from `start` on, that follows an empty line outside code and is not indented.
 * @param {string} text
 * @param {number} start
 */
function endOfParagraph(text, start) {
  let isInCode = false;
  for (const { 1: fence, index } of text.matchAll(/^ *(```|~~~)|(?<=\n\n)(?=\S)/gm)) {
    if (!isInCode && index >= start && text.startsWith("\n\n", index - 2) && text[index] !== " ")
      return index;
    if (fence) isInCode = !isInCode;
  }
  return text.length;
}
