/** @import {Call, Frame, Run} from "./types.js" */

/**
 * The runs, oldest first, after these events. Nothing is changed in place, and whatever the events
 * don't touch keeps its identity. Events of an unknown type, or about a run that is not held, are ignored.
 * @param {readonly Run[]} runs
 * @param {Iterable<Frame>} events
 * @returns {readonly Run[]}
 */
export function fold(runs, events) {
  for (const event of events) {
    const index = runs.findLastIndex((run) => run.id === event.run);
    const run = runs[index];
    const changed = run && changes(run, event);
    if (changed) runs = runs.with(index, { ...run, ...changed });
    else if (!run && event.type === "run.accepted") runs = [...runs, newRun(event)];
  }
  return runs;
}

/**
 * @param {Run} run
 * @param {Frame} event
 * @returns {Partial<Run> | undefined}
 */
function changes(run, event) {
  switch (event.type) {
    case "draft.delta":
      return { text: run.text + event.text };
    case "draft.reset":
      return { text: "" };
    case "run.started":
      return { state: "running", attempt: event.attempt, message: event.message || run.message };
    case "progress": {
      // A reassurance says nothing about how far the work is, so the bar stays where it was.
      const kept = (event.auto ? run.progress?.fraction : null) ?? null;
      return { progress: { message: event.message, fraction: kept, ...pick(event, "fraction") } };
    }
    case "milestone":
      return { milestones: [...run.milestones, { message: event.message, at: event.at }] };
    case "preview":
      return { preview: event.text };
    case "data":
      return { data: { ...run.data, [event.name]: event.value ?? null } };
    case "tool.started":
      return { tools: [...run.tools, newCall(event)] };
    case "tool.progress":
      return changeCall(run, event, "fraction", "message");
    case "tool.ended":
      return changeCall(run, event, "state", "stale", "partial", "elapsed");
    case "question": {
      const { question, prompt, choices = null } = event;
      return { state: "waiting", question: { question, prompt, choices } };
    }
    case "question.closed":
      return { state: "running", question: null, ...pick(event, "detach_at", "deadline_at") };
    case "run.detached":
      return { detached: true, message: event.message ?? null };
    case "run.ended": {
      const { state, cause = null, summary = null, partial = false } = event;
      return { state, cause, summary, partial, ended_at: event.at, question: null };
    }
    case "run.seen":
      return { seen: true };
    case "delivery": {
      const { delivery, kind, channel, state } = event;
      const known = run.deliveries.find((each) => each.delivery === delivery);
      return {
        deliveries: known
          ? run.deliveries.map((each) => (each === known ? { ...each, state } : each))
          : [...run.deliveries, { delivery, kind, channel, state }],
      };
    }
  }
}

/**
 * @param {Frame} event
 * @param {string[]} fields
 */
const pick = (event, ...fields) =>
  Object.fromEntries(fields.filter((field) => field in event).map((field) => [field, event[field]]));

/**
 * @param {Run} run
 * @param {Frame} event
 * @param {string[]} fields
 */
function changeCall(run, event, ...fields) {
  const known = run.tools.findLast((each) => each.call === event.call);
  return { tools: run.tools.map((each) => (each === known ? { ...each, ...pick(event, ...fields) } : each)) };
}

/**
 * @param {Frame} started
 * @returns {Call}
 */
const newCall = ({ call, tool, label = null }) => ({
  call,
  tool,
  label,
  state: "running",
  stale: false,
  partial: false,
  fraction: null,
  message: null,
  elapsed: null,
});

/**
 * @param {Frame} accepted
 * @returns {Run}
 */
const newRun = (accepted) => ({
  id: accepted.run,
  session: accepted.session,
  agent: accepted.agent,
  input: accepted.input ?? null,
  state: "queued",
  cause: null,
  attempt: 0,
  detached: false,
  message: accepted.message ?? null,
  text: "",
  partial: false,
  preview: null,
  summary: null,
  progress: null,
  milestones: [],
  data: {},
  tools: [],
  question: null,
  seen: false,
  expired: false,
  deliveries: [],
  created_at: accepted.at,
  detach_at: accepted.detach_at ?? null,
  deadline_at: accepted.deadline_at ?? null,
  ended_at: null,
});
