/** @import {Frame, Run} from "./types.js" */

/**
 * Something that the user did, and that the hub's log doesn't show yet.
 * @typedef {object} Action
 * @property {"submit" | "steer" | "answer" | "cancel" | "detach" | "seen" | "feedback" | "rename" | "delete"} op
 * @property {string} key
 * @property {string} [session] Of a submit, a steer, a rename or a delete.
 * @property {string} [run]
 * @property {unknown} [input] Of a submit or a steer.
 * @property {number} [nth] Of a steer: how many messages with its input the run will have.
 * @property {string} [question] Of an answer.
 * @property {unknown} [value] Of an answer.
 */

/** 128 random bits as text. Unlike `crypto.randomUUID`, it also works on pages served over plain HTTP. */
export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("");

/**
 * @param {unknown} a
 * @param {unknown} b
 */
export const isSame = (a = null, b = null) => JSON.stringify(a) === JSON.stringify(b);

/**
 * @param {Run | undefined} run
 * @param {unknown} input
 */
export const countMessages = (run, input) =>
  run?.parts.filter((part) => part.type === "message" && isSame(part.input, input)).length ?? 0;

/**
 * Whether the run has yet to show the action's effect.
 * @param {Run} run
 * @param {Action} action
 */
export const awaits = (run, { op, question, input, nth = 0 }) =>
  run.ended_at === null &&
  (op === "cancel" ||
    (op === "detach" && !run.detached) ||
    (op === "answer" && run.question?.question === question) ||
    (op === "steer" && countMessages(run, input) < nth));

/**
 * The event may overtake the reply, and has no key. A wrong match only shortens `pending` early.
 * @param {Frame} accepted
 * @param {{run?: string, agent: string, input: unknown}} pending
 */
export const announces = (accepted, { run, agent, input }) =>
  run ? run === accepted.run : agent === accepted.agent && isSame(input, accepted.input);
