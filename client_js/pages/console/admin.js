import { byId, el, place } from "../dom.js";

export const KEY_NAME = "afterword.apiKey";

/**
 * A route under /v1/admin. An error's `cause` is the HTTP status.
 * @param {string} method
 * @param {string} route
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function admin(method, route, body) {
  // A header takes bytes, and `fetch` refuses any character that is not one.
  const key = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem(KEY_NAME) ?? ""));
  const response = await fetch(`v1/admin/${route}`, {
    method,
    headers: { Authorization: `Bearer ${key}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(15_000),
  }).catch(() => {
    throw new Error("The hub doesn't answer.");
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error?.message ?? `The answer was HTTP ${response.status}.`, { cause: response.status });
}

/**
 * @param {string} question
 * @param {string} details
 * @param {string} action The words on the button that goes ahead.
 * @returns {Promise<boolean>}
 */
export function confirmed(question, details, action) {
  const dialog = byId("confirm", HTMLDialogElement);
  byId("confirm-title").textContent = question;
  byId("confirm-details").textContent = details;
  byId("confirm-yes").textContent = action;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** A form's fields that are filled in, without spaces at their ends. @param {HTMLFormElement} form */
export const filled = (form) =>
  new URLSearchParams(
    [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]).filter(([, value]) => value),
  );

/** @param {{user: string, tenant: string | null}} account */
export const nameOf = ({ user, tenant }) => (tenant ? `${user} of ${tenant}` : user);

/**
 * A list's search. Its failure is shown in the list's place, and only one of the hub itself is thrown on.
 * @template Found
 * @param {HTMLElement} problem
 * @param {Promise<Found>} searching
 * @param {() => boolean} isWanted False once the filter has changed again.
 * @returns {Promise<Found | undefined>}
 */
export async function search(problem, searching, isWanted) {
  try {
    const found = await searching;
    if (!isWanted()) return;
    problem.textContent = "";
    return found;
  } catch (thrown) {
    const { message, cause } = /** @type {Error} */ (thrown);
    if (isWanted()) problem.textContent = `The search failed: ${message}`;
    if (cause !== 400 && cause !== 413) throw thrown;
  }
}

const TONES = {
  good: ["running", "ok", "sent"],
  neutral: ["completed", "queued", "canceled", "user_canceled", "deferred", "pending", "skipped"],
  warn: ["waiting", "sleeping", "timed_out", "tool_timeout", "request_timeout", "unknown"],
};

/** @param {string} state */
export const toneOf = (state) =>
  Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "bad";

/** @param {string} state */
export const tag = (state) => el("span", `tag ${toneOf(state)}`, state);

/** @param {number | null} value */
export function seconds(value) {
  if (value === null) return "–";
  if (value < 1) return `${Math.round(Math.max(0, value) * 1000)} ms`;
  if (value < 120) return `${value.toFixed(1)} s`;
  if (value < 7200) return `${Math.round(value / 60)} min`;
  return value < 172_800 ? `${Math.round(value / 3600)} h` : `${Math.round(value / 8640) / 10} days`;
}

/** @param {number} at */
export const clock = (at) =>
  new Date(at * 1000).toLocaleString([], { dateStyle: "short", timeStyle: "medium" });

/**
 * Bars on an axis from `start` to `end`. Later ones lie on top.
 * @param {number} start
 * @param {number} end
 * @param {[className: string, from: number, to: number][]} bars
 */
export function track(start, end, bars) {
  const share = (/** @type {number} */ at) => Math.min(1, Math.max(0, (at - start) / (end - start || 1)));
  const drawn = bars.map(([className, from, to]) =>
    place(el("span", className), { left: share(from), width: share(to) - share(from) }),
  );
  return el("span", "track", ...drawn);
}
