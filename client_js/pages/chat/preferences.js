/** @import {Client} from "../../src/index.js" */
import { byId, el, fill, toast } from "../dom.js";
import { keepLoaded } from "./loading.js";
import { channelName, explain, timezone as ownZone, words } from "./words.js";

const ZONES = ["UTC", ...Intl.supportedValuesOf("timeZone")];

/** @param {Client} client */
async function load(client) {
  const [held, contacts, { devices }] = await Promise.all([
    client.http("GET", "/v1/preferences"),
    client.http("GET", "/v1/contacts"),
    client.http("GET", "/v1/devices"),
  ]);
  /** @type {Set<string>} */
  const names = new Set([
    ...Object.keys(contacts).filter((name) => contacts[name]),
    ...(devices.length ? ["push"] : []),
    ...(held.channels ?? []),
  ]);
  return { held, contacts, names: [...names] };
}

/** Schedules go by the user's time zone, so a user who has none gets the browser's. @param {Client} client */
export function tellTimezone(client) {
  let isKnown = !ZONES.includes(ownZone) || ownZone === "UTC";
  keepLoaded(client, async () => {
    if (isKnown) return;
    const held = await client.http("GET", "/v1/preferences");
    if (!held.timezone && !held.quiet_hours)
      await client.http("PUT", "/v1/preferences", { ...held, timezone: ownZone });
    isKnown = true;
  });
}

/** @param {Client} client */
export async function editPreferences(client) {
  const { held, contacts, names } = await load(client);
  const dialog = byId("preferences", HTMLDialogElement);
  const form = byId("preferences-form", HTMLFormElement);
  const problem = byId("preferences-problem");
  const field = (/** @type {string} */ name) =>
    /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
  // Quiet hours keep the zone that they were set in, wherever the reader is now.
  const timezone = held.timezone ?? (held.quiet_hours ? "UTC" : ownZone);
  offer(field("timezone"), timezone, Object.fromEntries(ZONES.map((zone) => [zone, zone])));
  offer(field("locale"), held.locale ?? "", { "": words.asAsked, en: "English", "zh-CN": "中文" });

  const boxes = names.map((value) =>
    el("input", { type: "checkbox", value, defaultChecked: held.channels?.includes(value) ?? true }),
  );
  const choices = boxes.map((box) => {
    const address = contacts[box.value];
    const where = typeof address === "string" && el("span", "muted", address);
    return el("label", "choice", box, el("span", "channel", channelName(box.value)), where);
  });
  fill(byId("channels"), ...choices, !choices.length && el("p", "muted", words.noChannels));
  field("when").value = held.when;
  field("content").value = held.content;
  field("milestones").checked = held.milestones;
  field("digest").value = held.digest ? String(held.digest / 60) : "";
  field("from").value = held.quiet_hours?.from ?? "22:00";
  field("to").value = held.quiet_hours?.to ?? "07:00";
  const quiet = field("quiet");
  const showHours = () => (byId("hours").hidden = !quiet.checked);
  quiet.checked = Boolean(held.quiet_hours);
  quiet.onchange = showHours;
  showHours();
  problem.textContent = "";

  const readSettings = () => [
    { when: field("when").value },
    { content: field("content").value },
    { milestones: field("milestones").checked },
    { digest: Number(field("digest").value) * 60 || null },
    { locale: field("locale").value || null },
    { timezone: field("timezone").value },
    quiet.checked
      ? {
          quiet_hours: { from: field("from").value, to: field("to").value },
          timezone: field("timezone").value,
        }
      : { quiet_hours: null },
  ];
  const shown = readSettings().map((setting) => JSON.stringify(setting));

  /** Only what was changed here is laid over what is stored now, which another tab may have changed. */
  async function save() {
    if (quiet.checked && !(field("from").value && field("to").value))
      throw new Error(words.quietHoursNeedBoth);
    if (quiet.checked && field("from").value === field("to").value) throw new Error(words.quietHoursEqual);
    const changed = readSettings().filter((setting) => !shown.includes(JSON.stringify(setting)));
    const toggled = boxes.filter((box) => box.checked !== box.defaultChecked);
    const now = await load(client);
    const chosen = new Set(now.held.channels ?? now.names);
    for (const box of toggled) chosen[box.checked ? "add" : "delete"](box.value);
    if (toggled.length) now.held.channels = now.names.every((name) => chosen.has(name)) ? null : [...chosen];
    await client.http("PUT", "/v1/preferences", Object.assign(now.held, ...changed));
    dialog.close();
    toast(words.saved, 2);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    save().catch((error) => (problem.textContent = explain(error)));
  };
  byId("preferences-cancel").onclick = () => dialog.close();
  dialog.showModal();
}

/**
 * Fills a `select`. The chosen value is offered even if it is not among the names.
 * @param {Element} select
 * @param {string} chosen
 * @param {Record<string, string>} names
 */
function offer(select, chosen, names) {
  const options = Object.entries({ [chosen]: chosen, ...names });
  fill(select, ...options.map(([value, name]) => el("option", { value, selected: value === chosen }, name)));
}
