/** @import {Call, Frame, Part, Run} from "./types.js" */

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
      return { text: run.text + event.text, parts: add(run.parts, { type: "text", text: event.text }) };
    case "reasoning.delta":
      return { parts: add(run.parts, { type: "reasoning", text: event.text }) };
    case "draft.reset":
      return withParts(run.parts.filter((part) => part.type !== "text"));
    case "parts.revised":
      return revised(run, event.parts);
    case "run.started":
      return {
        state: run.question || run.wakes_at ? "waiting" : "running",
        attempt: event.attempt,
        // All that a queued run's progress can say is that it waits.
        progress: run.state === "queued" ? null : run.progress,
        message: event.message || run.message,
        ...pick(event, "deadline_at", "expected_at"),
      };
    case "progress": {
      // A reassurance says nothing about how far the work is, so the bar stays where it was.
      const kept = (event.auto ? run.progress?.fraction : null) ?? null;
      const progress = { message: event.message, fraction: kept, ...pick(event, "fraction") };
      return { progress, ...pick(event, "expected_at") };
    }
    case "milestone":
      return { milestones: [...run.milestones, { message: event.message, at: event.at }] };
    case "preview":
      return { preview: event.text };
    case "data": {
      const { name, value = null } = event;
      const parts = Object.hasOwn(run.data, name) ? run.parts : add(run.parts, { type: "data", name });
      return { data: { ...run.data, [name]: value }, parts };
    }
    case "ui_state":
      return { ui_state: event.value ?? null };
    case "metadata":
      return { metadata: { ...run.metadata, ...event.fields } };
    case "source":
      return { parts: add(run.parts, { type: "source", url: event.url, title: event.title ?? null }) };
    case "file": {
      const { file, name, media_type, size } = event;
      return { parts: add(run.parts, { type: "file", file, name, media_type, size }) };
    }
    case "message": {
      const input = event.input ?? null;
      return { parts: add(run.parts, { type: "message", input, ...pick(event, "author") }) };
    }
    case "tool.started":
      if (event.again && run.tools.some((each) => each.call === event.call)) {
        return changeCall(run, event, newCall(event));
      }
      return {
        tools: [...run.tools, newCall(event)],
        parts: add(run.parts, { type: "tool", call: event.call }),
      };
    case "tool.progress":
      return changeCall(run, event, pick(event, "fraction", "message"));
    case "tool.ended":
      return changeCall(
        run,
        event,
        pick(event, "state", "stale", "partial", "elapsed", "output", "fallback"),
      );
    case "question": {
      const { question, prompt, choices = null, details = null } = event;
      const asked = { question, prompt, choices };
      const parts = add(closed(run).parts, {
        type: "question",
        ...asked,
        details,
        state: "open",
        value: null,
        ...pick(event, "anyone", "browser"),
      });
      const call = event.browser ? pick(event, "browser", "details") : {};
      return { state: "waiting", question: { ...asked, ...call }, parts };
    }
    case "question.closed":
      return {
        state: "running",
        ...closed(run, event),
        ...pick(event, "detach_at", "deadline_at", "expected_at"),
      };
    case "run.asleep":
      return { state: "waiting", wakes_at: event.wakes_at };
    case "run.awake":
      return { state: "running", wakes_at: null, ...pick(event, "detach_at", "deadline_at", "expected_at") };
    case "run.detached":
      return { detached: true, message: event.message ?? null, ...pick(event, "expected_at") };
    case "run.ended": {
      const { state, cause = null, summary = null, partial = false } = event;
      const rest = pick(event, "error", "canceled_by", "forwarded");
      return { state, cause, summary, partial, ended_at: event.at, ...closed(run), ...rest };
    }
    case "run.seen":
      return { seen: true };
    case "run.feedback":
      return { feedback: event.feedback ?? null };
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
 * Neighbouring text is one part, and so is neighbouring reasoning. None is empty.
 * @param {readonly Part[]} parts
 * @param {Part} part
 * @returns {readonly Part[]}
 */
function add(parts, part) {
  const last = parts.at(-1);
  if (!("text" in part)) return [...parts, part];
  if (last?.type === part.type) return parts.with(-1, { ...part, text: last.text + part.text });
  return part.text ? [...parts, part] : parts;
}

/** @param {Part[]} parts */
const withParts = (parts) => ({
  parts: parts.reduce(add, []),
  text: parts.map((part) => (part.type === "text" ? part.text : "")).join(""),
});

/**
 * Messages and questions change behind the writer's back, so the listed ones only mark places.
 * The run's own fill those places in order, and any that are left come last.
 * @param {Run} run
 * @param {Part[]} listed
 */
function revised(run, listed) {
  const [questions = [], messages = []] = ["question", "message"].map((type) =>
    run.parts.filter((part) => part.type === type),
  );
  const parts = listed.flatMap((part) => {
    if (part.type === "question") return questions.splice(0, 1);
    if (part.type === "message") return messages.splice(0, 1);
    if (part.type === "tool" && !run.tools.some((each) => each.call === part.call)) return [];
    return part.type === "data" && !Object.hasOwn(run.data, part.name) ? [] : [part];
  });
  const data = Object.entries(run.data);
  return {
    ...withParts([...parts, ...questions, ...messages]),
    tools: run.tools.filter(({ call }) => parts.some((part) => part.type === "tool" && part.call === call)),
    data: Object.fromEntries(
      data.filter(([name]) => parts.some((it) => it.type === "data" && it.name === name)),
    ),
  };
}

/**
 * @param {Run} run
 * @param {Frame} event
 * @returns {Pick<Run, "question" | "parts">}
 */
function closed(run, event = {}) {
  const { answered, value = null } = event;
  const parts = run.parts.map((part) =>
    part.type === "question" && part.state === "open"
      ? {
          ...part,
          state: /** @type {"answered" | "unanswered"} */ (answered ? "answered" : "unanswered"),
          value: answered ? value : null,
          ...pick(event, "author"),
        }
      : part,
  );
  return { question: null, parts: run.question ? parts : run.parts };
}

/**
 * @param {Run} run
 * @param {Frame} event
 * @param {Partial<Call>} fields
 */
function changeCall(run, event, fields) {
  const known = run.tools.findLast((each) => each.call === event.call);
  return { tools: run.tools.map((each) => (each === known ? { ...each, ...fields } : each)) };
}

/**
 * @param {Frame} started
 * @returns {Call}
 */
const newCall = ({ call, tool, label = null, input = null, parent = null, ...started }) => ({
  call,
  tool,
  label,
  state: "running",
  stale: false,
  partial: false,
  fraction: null,
  message: null,
  elapsed: null,
  input,
  output: null,
  parent,
  fallback: false,
  ...pick(started, "browser"),
});

/**
 * @param {Frame} accepted
 * @returns {Run}
 */
const newRun = (accepted) => ({
  id: accepted.run,
  session: accepted.session,
  agent: accepted.agent,
  author: accepted.author ?? null,
  via: accepted.via ?? null,
  parent: accepted.parent ?? null,
  input: accepted.input ?? null,
  files: accepted.files ?? [],
  message_id: accepted.message_id ?? null,
  state: "queued",
  cause: null,
  error: null,
  canceled_by: null,
  attempt: 0,
  detached: false,
  message: accepted.message ?? null,
  text: "",
  parts: [],
  format: accepted.format ?? "markdown",
  partial: false,
  preview: null,
  summary: null,
  progress: null,
  milestones: [],
  data: {},
  ui_state: accepted.ui_state ?? null,
  metadata: {},
  tools: [],
  question: null,
  forwarded: 0,
  feedback: null,
  seen: false,
  expired: false,
  deliveries: [],
  created_at: accepted.at,
  detach_at: accepted.detach_at ?? null,
  deadline_at: accepted.deadline_at ?? null,
  expected_at: accepted.expected_at ?? null,
  wakes_at: null,
  ended_at: null,
});
