import { el, place } from "../dom.js";

export const KEY_NAME = "afterword.apiKey";

/**
 * A route under /v1/admin. An error's `cause` is the HTTP status.
 * @param {string} method
 * @param {string} route
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function admin(method, route, body) {
  const response = await fetch(`v1/admin/${route}`, {
    method,
    headers: { Authorization: `Bearer ${sessionStorage.getItem(KEY_NAME)}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(15_000),
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error?.message ?? `HTTP ${response.status}`, { cause: response.status });
}

const TONES = {
  good: ["running", "ok", "sent"],
  neutral: ["completed", "queued", "canceled", "user_canceled", "deferred", "pending", "skipped"],
  warn: ["waiting", "timed_out", "tool_timeout", "request_timeout", "unknown"],
};

/** @param {string} state */
export const toneOf = (state) =>
  Object.entries(TONES).find(([, states]) => states.includes(state))?.[0] ?? "bad";

/** @param {string} state */
export const tag = (state) => el("span", `tag ${toneOf(state)}`, state);

/** @param {number | null} value */
export const seconds = (value) =>
  value === null ? "–" : value < 1 ? `${Math.round(Math.max(0, value) * 1000)} ms` : `${value.toFixed(1)} s`;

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
