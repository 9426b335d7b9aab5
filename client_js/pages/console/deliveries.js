import { attempt, button, byId, el, rowsIn, toast } from "../dom.js";
import { admin, clock, confirmed, filled, nameOf, search, tag } from "./admin.js";

/**
 * @typedef {Record<"run" | "delivery" | "user" | "kind" | "channel" | "state", string>
 *   & {tenant: string | null, reason: string | null, attempts: number, at: number}} Delivery
 */

const RESENDABLE = ["failed", "unknown"];
const form = byId("delivery-filter", HTMLFormElement);
let [before, next] = ["", ""];
const currentQuery = () => `${filled(form)}&before=${encodeURIComponent(before)}`;

const showRows = rowsIn(byId("deliveries"), (/** @type {Delivery} */ delivery) => {
  const { run, kind, channel, state, reason, attempts, at } = delivery;
  const resend = () => admin("POST", `deliveries/${run}/${encodeURIComponent(delivery.delivery)}/resend`);
  const isNotice = run.startsWith("n_");
  const link = isNotice ? "–" : el("a", { href: `#run=${run}` }, el("code", {}, run));
  return el(
    "tr",
    {},
    el("td", {}, clock(at)),
    el("td", "long", nameOf(delivery)),
    ...[link, isNotice ? "notice" : kind, channel, tag(state), String(attempts)].map((each) =>
      el("td", "clip", each),
    ),
    el("td", "stretch", reason),
    el("td", {}, RESENDABLE.includes(state) && button("", resend, "Resend")),
  );
});

export async function showDeliveries() {
  const filter = filled(form);
  const query = currentQuery();
  const searching = admin("GET", `deliveries?limit=50&${query}`);
  const page = await search(byId("deliveries-problem"), searching, () => query === currentQuery());
  if (!page) return;
  showRows(page.deliveries);
  byId("no-deliveries").textContent = "No deliveries match.";
  next = page.next ?? "";
  const totals = Object.entries(page.totals).flatMap(([state, count]) =>
    count ? [`${count.toLocaleString()} ${state}`] : [],
  );
  byId("delivery-totals").textContent = totals.join(" · ");
  byId("older-deliveries").hidden = !next;
  byId("newest-deliveries").hidden = !before;
  byId("resend-all").hidden = !RESENDABLE.includes(filter.get("state") ?? "") || !page.deliveries.length;
  byId("resend-all").textContent = `Resend all ${filter.get("state")}`;
}

/** @param {string} cursor */
function turnTo(cursor) {
  before = cursor;
  showRows([]);
  byId("deliveries-problem").textContent = "";
  byId("no-deliveries").textContent = "Searching…";
  byId("resend-all").hidden = byId("older-deliveries").hidden = true;
  showDeliveries().catch(() => {}); // the list says why
}

form.oninput = () => turnTo("");
form.onsubmit = (event) => event.preventDefault();
byId("older-deliveries").onclick = () => turnTo(next);
byId("newest-deliveries").onclick = () => turnTo("");
byId("resend-all").onclick = () =>
  attempt(async () => {
    const filter = Object.fromEntries(filled(form));
    const whose = filter.tenant ? `Those of ${filter.tenant}` : "Those of all users";
    const which = `${whose}${filter.q ? ` that match “${filter.q}”` : ""}, on every page.`;
    const risk = filter.state === "unknown" ? " Some of them may have arrived already." : "";
    if (!(await confirmed(`Resend all ${filter.state} deliveries?`, which + risk, "Resend them"))) return;
    toast(`Resent: ${(await admin("POST", "deliveries/resend", filter)).resent}.`);
    await showDeliveries();
  });
