/** Who has the open conversation, and what this user may do in it. */
/** @import {Client} from "../../src/index.js" */
/** @import {Member} from "../../src/members.js" */
import { hasCode } from "../../src/errors.js";
import { Members } from "../../src/members.js";
import { attempt, byId, el, fill, rowsIn, toast } from "../dom.js";
import { currentUser } from "./account.js";
import { addressOf, go, readAddress } from "./address.js";
import { iconButton, typedIn } from "./controls.js";
import { report } from "./loading.js";
import { isDev } from "./setup.js";
import { Unsent } from "./unsent.js";
import { explain, words } from "./words.js";

/** @typedef {Member & {mayShare: boolean, mayRemove: boolean}} Row */

/** Gives how to stop. @type {(client: Client, session: string) => () => void} */
export function showMembers(client, session) {
  const members = new Members(client, session);
  const [dialog, invitee] = [byId("members", HTMLDialogElement), byId("invitee", HTMLInputElement)];
  const showRows = rowsIn(byId("member-list"), (/** @type {Row} */ row) => drawRow(row, session, members));
  const role = fill(byId("invitee-role", HTMLSelectElement), ...roleOptions("writer"));
  byId("share").onclick = () => {
    byId("members-problem").textContent = "";
    dialog.showModal();
  };
  byId("members-close").onclick = () => dialog.close();
  byId("leave").onclick = () => attempt(() => leave(client, session));
  byId("members-form").onsubmit = async (event) => {
    event.preventDefault();
    const user = typedIn(invitee);
    if (user === currentUser()) byId("members-problem").textContent = words.youOwnIt;
    else if (user && (await change(members.share(user, roleIn(role))))) invitee.value = "";
  };

  /** @type {Member["role"] | undefined} */
  let mine;
  return members.subscribe(({ members, mayShare, error }) => {
    report("members", error);
    const [before, isShared] = [mine, members.length > 1];
    mine = members.find(({ user }) => user === currentUser())?.role;
    if (before && before !== "owner" && !mine && !leaving.has(session)) toast(words.noLongerShared);
    if (before === "writer" && mine === "reader") toast(words.madeReader);
    if (!mine) dialog.close();
    document.body.classList.toggle("shared", isShared);
    document.body.classList.toggle("reading", mine === "reader");
    byId("message", HTMLTextAreaElement).readOnly = mine === "reader";
    byId("share").hidden = !isShared && !mayShare;
    byId("member-count").textContent = isShared ? String(members.length) : "";
    byId("invite").hidden = invitee.disabled = !mayShare;
    byId("leave").hidden = mine === "owner";
    showRows(members.map((member) => ({ ...member, mayShare, mayRemove: mine === "owner" })));
    // Without a user in the address, `afterword dev` signs in whoever asked the address's run.
    if (isDev && isShared)
      history.replaceState(null, "", addressOf(session, readAddress().run, currentUser()));
  });
}

/** @type {Set<string>} */
const leaving = new Set();

/** @type {(client: Client, session: string) => Promise<void>} */
export async function leave(client, session) {
  if (!confirm(words.confirmLeave)) return;
  leaving.add(session);
  try {
    await new Members(client, session).remove(currentUser());
    Unsent.of(session).clear();
    if (session === readAddress().session) go(addressOf(null));
  } finally {
    leaving.delete(session);
  }
}

/** Whether it worked. @param {Promise<void>} request */
async function change(request) {
  const problem = await request.then(
    () => "",
    (error) => (hasCode(error, "conflict") ? words.nameTaken : explain(error)),
  );
  byId("members-problem").textContent = problem;
  return !problem;
}

/** @param {Member["role"]} chosen */
const roleOptions = (chosen) =>
  /** @type {const} */ (["writer", "reader"]).map((value) =>
    el("option", { value, selected: value === chosen }, words.roles[value]),
  );

/** @param {HTMLSelectElement} select */
const roleIn = ({ value }) => (value === "reader" ? value : "writer");

/** @type {(row: Row, session: string, members: Members) => HTMLElement} */
function drawRow({ user, role, mayShare, mayRemove }, session, members) {
  const isMe = user === currentUser();
  const choice = el("select", { "aria-label": words.roleOf(user) }, ...roleOptions(role));
  choice.onchange = async () => {
    if (await change(members.share(user, roleIn(choice)))) byId("members-close").focus();
    else choice.value = role;
  };
  const remove = async () => (await change(members.remove(user))) && byId("members-close").focus();
  return el(
    "li",
    {},
    el("span", { className: "name", dir: "auto" }, user, isMe && el("span", "muted", ` ${words.you}`)),
    isDev && !isMe && el("a", { href: addressOf(session, null, user), target: "_blank" }, words.openAs),
    mayShare && role !== "owner" ? choice : el("span", "muted", words.roles[role]),
    mayRemove && role !== "owner" && iconButton("close", words.removeMember(user), remove),
  );
}
