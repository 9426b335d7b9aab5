/** @import {Entry} from "./run.js" */
import { arrange, attempt, byId } from "../dom.js";
import { admin, filled, search } from "./admin.js";
import { RunRow } from "./run.js";

const form = byId("run-filter", HTMLFormElement);
const list = byId("runs");
const newer = byId("unlisted-runs");
/** @type {Map<string, RunRow>} */
let rows = new Map();
/** The address whose runs are listed. @type {string | null} */
let shownFor = null;
let now = 0;

/**
 * The page's address holds the filter, so a list or a run can be linked to. It has a `page` for each step back
 * in time, so that the way forward is known.
 * @param {number} [at]
 */
export async function showRuns(at = now) {
  now = at;
  const address = location.hash.slice(1);
  const id = new URLSearchParams(address).get("run");
  const searching = id ? findOne(id) : admin("GET", `runs?${queryOf(address)}`);
  const found = await search(byId("runs-problem"), searching, () => address === location.hash.slice(1));
  if (!found) return;
  const { runs, next } = found;
  /** @type {Entry[]} */
  const entries = runs;
  // A row that moves between aiming and clicking puts another user's run under the pointer.
  const isHeld =
    address === shownFor && rows.size && list.matches(":hover, :has(details[open], :focus-visible)");
  const unlisted = isHeld ? entries.filter(({ run }) => !rows.has(run)).length : 0;
  newer.hidden = !unlisted;
  newer.textContent = `Show ${unlisted} newer`;
  if (!isHeld) {
    const kept = address === shownFor ? rows : new Map();
    rows = new Map(entries.map((entry) => [entry.run, kept.get(entry.run) ?? new RunRow(entry, now, !!id)]));
    arrange(
      list,
      [...rows.values()].map(({ element }) => element),
    );
    showPaging(address, next);
    byId("no-runs").textContent = address ? "No run matches." : "No runs yet.";
  }
  shownFor = address;
  await Promise.all(
    [...rows].map(async ([run, row]) => {
      const entry = entries.find((each) => each.run === run) ?? (row.isLive && (await findOne(run)).runs[0]);
      if (entry) await row.show(entry, now);
    }),
  );
}

/** @param {string} id */
async function findOne(id) {
  try {
    return { runs: [await admin("GET", `runs/${encodeURIComponent(id.trim())}`)], next: null };
  } catch (error) {
    if (/** @type {Error} */ (error).cause !== 404) throw error;
    return { runs: [], next: null };
  }
}

/** @param {string} address */
function queryOf(address) {
  const query = new URLSearchParams(address);
  const cursor = query.getAll("page").at(-1);
  if (cursor) query.set("before", cursor);
  query.set("q", query.get("user") ?? "");
  for (const name of ["page", "user"]) query.delete(name);
  return query;
}

/**
 * @param {string} address
 * @param {string | null} next
 */
function showPaging(address, next) {
  const pages = new URLSearchParams(address).getAll("page");
  const link = (/** @type {string} */ id, /** @type {string[] | false} */ to) => {
    const query = new URLSearchParams(address);
    query.delete("page");
    for (const page of to || []) query.append("page", page);
    Object.assign(byId(id), { hidden: !to, href: `#${query}` });
  };
  link("newest-runs", pages.length > 1 && []);
  link("newer-runs", pages.length > 0 && pages.slice(0, -1));
  link("older-runs", next !== null && [...pages, next]);
}

function showFilter() {
  form.reset();
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const field = /** @type {HTMLInputElement | null} */ (form.elements.namedItem(name));
    const date = new Date(1000 * Math.ceil(parseFloat(value)));
    // Swedish dates are the ISO form, in local time.
    if (field) field.value = name === "before" ? date.toLocaleString("sv").replace(" ", "T") : value;
  }
}

form.onsubmit = (event) => {
  event.preventDefault();
  const filter = filled(form);
  if (filter.has("before")) filter.set("before", String(Date.parse(filter.get("before") ?? "") / 1000));
  location.hash = String(filter);
};
newer.onclick = () => {
  shownFor = null;
  attempt(showRuns);
};
addEventListener("hashchange", () => {
  // Until the new list has come, the old one's Cancel buttons would stand under another user's name.
  [rows, shownFor, newer.hidden] = [new Map(), null, true];
  list.replaceChildren();
  byId("runs-problem").textContent = "";
  byId("no-runs").textContent = "Searching…";
  showPaging(location.hash.slice(1), null);
  showFilter();
  form.scrollIntoView({ block: "nearest" });
  showRuns().catch(() => {}); // the list says why
});
showFilter();
