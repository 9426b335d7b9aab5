/** @import {Limits} from "./limits.js" */
import { button, byId, el, fill, place, rowsIn } from "../dom.js";
import { admin, filled, search, seconds } from "./admin.js";
import { editLimits } from "./limits.js";

/**
 * @typedef {{tenant: string | null, day: string, estimated_tokens?: number}
 *   & Record<"runs" | "input_tokens" | "output_tokens" | "waited", number>} Use
 * @typedef {{tenant: string | null, limits?: Limits, used: Use[], thisMonth: number}} Tenant
 */

const MOST_ROWS = 25;
// Usage is a sum over many rows, and changes slowly.
const FRESH_FOR = 30;
const form = byId("tenant-filter", HTMLFormElement);
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;
let now = 0;
let shownAt = -Infinity;

/** @type {(used: Use[], value: (use: Use) => number) => number} */
const sum = (used, value) => used.reduce((total, use) => total + value(use), 0);
const tokensOf = (/** @type {Use} */ use) =>
  use.input_tokens + use.output_tokens + (use.estimated_tokens ?? 0);
const waitOf = (/** @type {Use} */ use) => (use.runs ? use.waited / use.runs : 0);
const dayAt = (/** @type {number} */ at) => new Date(1000 * at).toISOString().slice(0, 10);

const showRows = rowsIn(
  byId("tenants"),
  (/** @type {Tenant & {days: string[], mostTokens: number, longestWait: number}} */ row) => {
    const { tenant, used, days } = row;
    const runs = sum(used, (it) => it.runs);
    const name = tenant
      ? el("a", { href: `#${new URLSearchParams({ tenant })}` }, tenant)
      : el("span", "muted", "No tenant");
    const edit = tenant && button("", () => editLimits(tenant, reload), "Edit");
    if (edit) edit.ariaLabel = `Edit the limits of ${tenant}`;
    const cells = [
      runs.toLocaleString(),
      brief(sum(used, tokensOf)),
      columns("foreground", days, used, tokensOf, row.mostTokens, brief),
      seconds(runs ? sum(used, (it) => it.waited) / runs : null),
      columns("waiting", days, used, waitOf, row.longestWait, seconds),
    ];
    return el(
      "tr",
      {},
      el("th", { scope: "row", className: "clip" }, name),
      ...cells.map((cell) => el("td", {}, cell)),
      el("td", "stretch", tenant && describeLimits(row)),
      el("td", {}, edit),
    );
  },
);

/**
 * A column for each day. All tenants' charts share a scale, on which `most` is the top.
 * @param {string} look
 * @param {string[]} days
 * @param {Use[]} used
 * @param {(use: Use) => number} valueOf
 * @param {number} most
 * @param {(value: number) => string} format
 */
function columns(look, days, used, valueOf, most, format) {
  const values = new Map(used.map((use) => [use.day, valueOf(use)]));
  const drawn = days.map((day) => {
    const value = values.get(day) ?? 0;
    const column = value > 0 && place(el("i"), { height: value / most });
    return el("span", { title: `${day}: ${format(value)}` }, column);
  });
  const [day, peak] = [...values].reduce((a, b) => (b[1] > a[1] ? b : a), ["", 0]);
  const caption = el("small", "muted", peak ? `Most: ${format(peak)}, on ${day.slice(5)}` : "None");
  return el("div", {}, el("div", { className: `columns ${look}`, ariaHidden: true }, ...drawn), caption);
}

/** @param {Tenant} row */
function describeLimits({ limits, thisMonth }) {
  const { concurrency = null, monthly_tokens: quota = null, delete_after = null } = limits ?? {};
  const tone = quota === null || thisMonth < 0.8 * quota ? "neutral" : thisMonth < quota ? "warn" : "bad";
  const tags = [
    quota !== null && el("span", `tag ${tone}`, `${brief(thisMonth)} of ${brief(quota)} tokens this month`),
    concurrency !== null && el("span", "tag neutral", `${concurrency} at once`),
    delete_after !== null && el("span", "tag neutral", `kept for ${seconds(delete_after)}`),
  ];
  return tags.some(Boolean) ? el("div", "tags", ...tags) : el("span", "muted", "None");
}

/** @param {number} at The hub's time. */
export async function showTenants(at) {
  now = at;
  if (now < shownAt + FRESH_FOR) return;
  await load();
  shownAt = at;
}

async function load() {
  const filter = filled(form);
  const [wanted, count] = [filter.get("tenant"), Number(filter.get("days"))];
  const days = Array.from({ length: count }, (_, index) => dayAt(now - 86400 * (count - 1 - index)));
  const month = `${dayAt(now).slice(0, 8)}01`;
  /** @type {{tenants: Limits[]}} */
  const { tenants } = await admin("GET", "tenants");
  showNames(tenants.map(({ tenant }) => tenant));
  if (!tenants.length) return;
  const query = new URLSearchParams({
    by: "tenant,day",
    from: [month, days[0]].sort()[0],
    tenant: wanted ?? "",
  });
  /** @type {{usage: Use[]} | undefined} */
  const found = await search(
    byId("tenants-problem"),
    admin("GET", `usage?${query}`),
    () => String(filter) === String(filled(form)),
  );
  if (!found) return;
  /** @type {Map<string | null, Use[]>} */
  const byTenant = new Map();
  for (const use of found.usage) byTenant.set(use.tenant, [...(byTenant.get(use.tenant) ?? []), use]);
  const limits = new Map(tenants.map((each) => [each.tenant, each]));
  const rows = [...new Set(wanted ? [wanted] : [...limits.keys(), ...byTenant.keys()])].map((tenant) => {
    const all = byTenant.get(tenant) ?? [];
    const thisMonth = sum(all, (use) => (use.day >= month ? tokensOf(use) : 0));
    return {
      tenant,
      limits: limits.get(tenant ?? ""),
      used: all.filter(({ day }) => day >= days[0]),
      thisMonth,
    };
  });
  const more = (
    /** @type {Tenant} */ a,
    /** @type {Tenant} */ b,
    /** @type {(use: Use) => number} */ value,
  ) => sum(b.used, value) - sum(a.used, value);
  const listed = rows.sort((a, b) => more(a, b, tokensOf) || more(a, b, (it) => it.runs)).slice(0, MOST_ROWS);
  const used = listed.flatMap((row) => row.used);
  const scale = {
    mostTokens: Math.max(0, ...used.map(tokensOf)),
    longestWait: Math.max(0, ...used.map(waitOf)),
  };
  showRows(listed.map((row) => ({ ...row, ...scale, days })));
  byId("tenants-listed").textContent =
    rows.length > MOST_ROWS ? `The ${MOST_ROWS} busiest of ${rows.length.toLocaleString()}` : "";
}

/** With no tenants, the page has nothing about them. @param {string[]} names */
function showNames(names) {
  document.body.classList.toggle("has-tenants", names.length > 0);
  const list = byId("tenant-names", HTMLDataListElement);
  if (String(names) !== String([...list.options].map(({ value }) => value))) {
    fill(list, ...names.map((value) => el("option", { value })));
  }
}

function reload() {
  shownAt = -Infinity;
  showTenants(now).catch(() => {}); // the next refresh tries again, and says why
}

form.onchange = () => {
  showRows([]);
  reload();
};
form.onsubmit = (event) => {
  event.preventDefault();
  reload();
};
