import { byId, toast } from "../dom.js";
import { admin, clock, confirmed, seconds } from "./admin.js";

/** @typedef {{tenant: string} & Record<"concurrency" | "monthly_tokens" | "delete_after", number | null>} Limits */

/** What one of each field's units is in the API. */
const UNITS = { concurrency: 1, monthly_tokens: 1, delete_after: 86400 };
const NAMES = /** @type {(keyof typeof UNITS)[]} */ (Object.keys(UNITS));
const dialog = byId("limits", HTMLDialogElement);
const form = byId("limits-form", HTMLFormElement);
const field = (/** @type {string} */ name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/**
 * @param {string} tenant
 * @param {() => void} onSaved
 */
export async function editLimits(tenant, onSaved) {
  const route = `tenants/${encodeURIComponent(tenant)}`;
  const standing = await admin("GET", route);
  const { users, tokens_this_month, channels, erasing } = standing;
  const facts = [
    `Users: ${users.toLocaleString()}.`,
    `Tokens this month: ${tokens_this_month.toLocaleString()}.`,
    channels.length > 0 && `Its own channels: ${channels.join(", ")}.`,
    erasing && `Its erasure has been under way since ${clock(erasing.since)}.`,
  ];
  byId("limits-title").textContent = `Limits of ${tenant}`;
  byId("limits-facts").textContent = facts.filter(Boolean).join(" ");
  byId("limits-problem").textContent = "";
  for (const name of NAMES)
    field(name).defaultValue = standing[name] === null ? "" : String(standing[name] / UNITS[name]);
  form.reset();
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      if (!(await save(tenant, route))) return;
      dialog.close();
      toast(`Saved the limits of ${tenant}.`);
      onSaved();
    } catch (error) {
      byId("limits-problem").textContent = /** @type {Error} */ (error).message;
    }
  };
  dialog.showModal();
}

/**
 * Only what was edited here, as a colleague may have changed the rest.
 * @param {string} tenant
 * @param {string} route
 */
async function save(tenant, route) {
  const edited = NAMES.filter((name) => field(name).value !== field(name).defaultValue);
  const limits = Object.fromEntries(
    edited.map((name) => [name, field(name).value ? field(name).valueAsNumber * UNITS[name] : null]),
  );
  if (typeof limits.delete_after === "number") {
    const details = `Those unused for ${seconds(limits.delete_after)} are erased for good, beginning now.`;
    if (!(await confirmed(`Erase old conversations of ${tenant}?`, details, "Save and erase"))) return false;
  }
  await admin("PUT", route, limits);
  return true;
}

byId("limits-close").onclick = () => dialog.close();
