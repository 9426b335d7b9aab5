import { asText, button, byId, el, rowsIn } from "../dom.js";
import { admin, clock, KEY_NAME, tag } from "./admin.js";
import { showRuns } from "./runs.js";
import { showTools } from "./tools.js";

const REFRESH_MS = 1500;
const unlock = byId("unlock", HTMLDialogElement);
const deliveryState = byId("delivery-state", HTMLSelectElement);

/**
 * @typedef {{name: string, role: string, sockets?: number, at?: number}} Process
 * @typedef {Record<"run" | "delivery" | "user" | "kind" | "channel" | "state", string>
 *   & {reason: string | null, attempts: number, at: number}} Delivery
 * @typedef {{label: string, value: number, detail?: string, alarming?: boolean}} Figure
 */

const showFigures = rowsIn(byId("figures"), (/** @type {Figure} */ { label, value, detail, alarming }) =>
  el(
    "div",
    alarming ? "bad" : "",
    el("dt", {}, label),
    el("dd", {}, el("b", {}, value.toLocaleString()), detail && el("small", {}, detail)),
  ),
);

const showProcesses = rowsIn(byId("processes"), (/** @type {Process} */ { name, role, ...status }) => {
  const facts = Object.entries(status).map(
    ([fact, value]) => `${fact}: ${[value].flat().map(asText).join(", ")}`,
  );
  return el(
    "tr",
    {},
    ...[role, name.replace(`${role}@`, ""), facts.join(" · ")].map((text) => el("td", {}, text)),
  );
});

const showDeliveries = rowsIn(byId("deliveries"), (/** @type {Delivery} */ delivery) => {
  const { run, user, kind, channel, state, reason, attempts, at } = delivery;
  const resend = () => admin("POST", `deliveries/${run}/${encodeURIComponent(delivery.delivery)}/resend`);
  return el(
    "tr",
    {},
    ...[clock(at), user, el("code", {}, run), kind, channel, tag(state), String(attempts)].map((each) =>
      el("td", "clip", each),
    ),
    el("td", "stretch", reason),
    el("td", {}, ["failed", "unknown"].includes(state) && button("", resend, "Resend")),
  );
});

async function showOverview() {
  /** @type {{processes: Process[], queues: Record<string, number>, [more: string]: any}} */
  const { processes, queues, live_count, live, recent, now } = await admin("GET", "overview");
  const count = (/** @type {string} */ role) => processes.filter((each) => each.role === role).length;
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  const backlog = Object.entries(queues).flatMap(([agent, depth]) => (depth ? [`${agent} ${depth}`] : []));
  showFigures([
    { label: "Live runs", value: live_count },
    { label: "Queue depth", value: sum(Object.values(queues)), detail: backlog.join(", ") },
    { label: "Connections", value: sum(processes.map(({ sockets }) => sockets ?? 0)) },
    { label: "Hubs", value: count("hub") },
    { label: "Workers", value: count("worker"), alarming: !count("worker") },
    { label: "Notifiers", value: count("notifier"), alarming: !count("notifier") },
  ]);
  showProcesses(processes.map(({ at, ...rest }) => rest));
  await showRuns([...live, ...recent], now);
}

async function readDeliveries() {
  showDeliveries((await admin("GET", `deliveries?limit=50&state=${deliveryState.value}`)).deliveries);
}

async function refresh() {
  try {
    if (!document.hidden) await Promise.all([showOverview(), showTools(), readDeliveries()]);
    byId("trouble").textContent = "";
  } catch (thrown) {
    const { message, cause } = /** @type {Error} */ (thrown);
    if (cause === 401 || cause === 403) return askForKey(message);
    byId("trouble").textContent = `Not up to date: ${message}`;
  }
  byId("console").hidden = false;
  setTimeout(refresh, REFRESH_MS);
}

function askForKey(problem = "") {
  sessionStorage.removeItem(KEY_NAME);
  byId("console").hidden = true;
  byId("unlock-problem").textContent = problem;
  unlock.showModal();
}

byId("unlock-form").onsubmit = (event) => {
  event.preventDefault();
  const field = byId("key", HTMLInputElement);
  // As copied from a .env file, it may have its name and quotes around it.
  sessionStorage.setItem(
    KEY_NAME,
    field.value.trim().replace(/^(?:AFTERWORD_API_KEY=)?(["']?)(.*)\1$/, "$2"),
  );
  field.value = "";
  unlock.close();
  refresh();
};
byId("lock").onclick = () => {
  sessionStorage.removeItem(KEY_NAME);
  location.reload();
};

if (sessionStorage.getItem(KEY_NAME)) refresh();
else askForKey();
