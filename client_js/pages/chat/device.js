/** Notifications on this device: by Web Push where there is any, and otherwise from an open tab. */
/** @import {Client, InboxItem} from "../../src/index.js" */
import { attempt, byId, toast } from "../dom.js";
import { addressOf, go } from "./address.js";
import { isTouchScreen } from "./controls.js";
import { product } from "./setup.js";
import { words } from "./words.js";

const FROM_TAB_KEY = "afterword.desktop";
const canNotifyFromTab = "Notification" in window && !isTouchScreen();
const notifiesFromTab = () =>
  canNotifyFromTab && localStorage.getItem(FROM_TAB_KEY) === "true" && Notification.permission === "granted";

/** @param {Client} client */
export function offerNotifications(client) {
  const choice = byId("device", HTMLInputElement);
  let [hasPush, isChanging] = [false, false];
  async function show() {
    const push = await client.pushState();
    hasPush = push !== "unavailable";
    byId("device-choice").hidden = !hasPush && !canNotifyFromTab;
    if (!isChanging) choice.checked = push === "on" || notifiesFromTab();
  }
  /** @param {boolean} isOn */
  async function change(isOn) {
    localStorage.removeItem(FROM_TAB_KEY);
    if (!isOn) return client.disablePush();
    if ((await Notification.requestPermission()) !== "granted") return toast(words.deviceBlocked);
    // Some browsers have the API but no push service.
    const isPushed =
      hasPush &&
      (await client.enablePush().then(
        () => true,
        () => false,
      ));
    if (isPushed) return;
    if (canNotifyFromTab) localStorage.setItem(FROM_TAB_KEY, "true");
    toast(canNotifyFromTab ? words.onlyFromTab : words.noPush);
  }
  byId("inbox").addEventListener("toggle", () => show().catch(() => {}));
  choice.onchange = async () => {
    isChanging = true;
    await attempt(() => change(choice.checked));
    isChanging = false;
    await attempt(show);
  };

  /** @type {number | undefined} */
  let newest;
  client.inbox.subscribe(({ items, loaded }) => {
    if (!loaded) return;
    items.filter((item) => !item.seen && item.ended_at > (newest ?? Infinity)).forEach(notify);
    newest = Math.max(newest ?? 0, items[0]?.ended_at ?? 0);
  });
}

/** @param {InboxItem} item */
function notify(item) {
  if (!notifiesFromTab() || (!document.hidden && document.hasFocus())) return;
  const title = item.notice === undefined ? words.states[item.state] : item.title;
  // With this tag, several tabs show one notification between them.
  const notification = new Notification(`${product} · ${title}`, {
    body: item.summary ?? "",
    tag: item.notice ?? item.run,
  });
  notification.onclick = () => {
    focus();
    if (item.session) go(addressOf(item.session, item.run));
    else byId("inbox").togglePopover(true);
    notification.close();
  };
}
