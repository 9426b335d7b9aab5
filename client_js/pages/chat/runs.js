/** A run as the person at this page meets it. */
/** @import {Run} from "../../src/index.js" */
import { currentUser } from "./account.js";
import { when, words } from "./words.js";

/** @param {Run} run */
export const isOwn = ({ author }) => !author || author === currentUser();

/** A browser tool's call travels as a question, but no person is asked. @param {Run} run */
export const questionOf = ({ question }) => (question?.browser ? null : question);

/** @param {Run} run */
export const stateOf = (run) => (run.question?.browser ? "running" : run.state);

/** Whether the run waits for an answer that this user may give. @param {Run} run */
export const asksMe = (run) =>
  Boolean(questionOf(run)) &&
  (isOwn(run) || run.parts.some((part) => part.type === "question" && part.state === "open" && part.anyone));

/** @param {Run} run */
export function statusOf(run) {
  if (isAsleep(run)) return words.continuesAt(when(run.wakes_at ?? 0));
  if (!questionOf(run) || isOwn(run)) return words.states[stateOf(run)];
  // A question to anyone is not to a reader.
  return asksMe(run) ? words.waitingForAnyone : words.waitingFor(run.author ?? "");
}

/** @param {Run} run */
export const isAsleep = ({ wakes_at, ended_at }) => Boolean(wakes_at) && ended_at === null;
