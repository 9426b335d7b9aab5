/** Whatever the page fails to load, it says so, and tries again. */
/** @import {Client} from "../../src/index.js" */
import { AfterwordError } from "../../src/index.js";
import { backoff, defaultPlatform } from "../../src/platform.js";
import { byId, toast } from "../dom.js";
import { explain, words } from "./words.js";

/** @type {Map<unknown, unknown>} The last error of each thing that is being tried again. */
const failing = new Map();
let drawStatus = () => {};

/** @param {unknown} error */
const mayPass = (error) => error instanceof AfterwordError && error.retry;

/**
 * @param {unknown} source
 * @param {unknown} error Null once it has loaded.
 */
export function report(source, error) {
  if ((failing.get(source) ?? null) === error) return;
  if (error) failing.set(source, error);
  else failing.delete(source);
  if (error && !mayPass(error)) toast(explain(error));
  drawStatus();
}

/**
 * Reads on each connection, and until it succeeds. Gives a function that reads anew.
 * @param {Client} client
 * @param {() => Promise<unknown>} read
 */
export function keepLoaded({ connection }, read) {
  let [timer, rounds] = [0, 0];
  async function load(failures = 0) {
    const round = ++rounds;
    clearTimeout(timer);
    const error = await read().then(
      () => null,
      (error) => error,
    );
    if (round !== rounds) return;
    report(read, error);
    if (mayPass(error) && connection.state.status === "open")
      timer = setTimeout(load, 1000 * backoff(defaultPlatform(), failures), failures + 1);
  }
  connection.subscribe(({ status }) => status === "open" && load());
  return () => load();
}

/** @param {Client} client */
export function showConnection({ connection, inbox }) {
  let hasConnected = false;
  drawStatus = () => {
    const { status, transport, error } = connection.state;
    hasConnected ||= status === "open";
    const isFailing = [...failing.values()].some(mayPass);
    /** @type {keyof typeof words.connection} */
    let shown = transport === "sse" ? "sse" : status;
    if (status === "reconnecting" && !navigator.onLine) shown = "offline";
    if (status === "open" && isFailing) shown = "retrying";
    const element = byId("connection");
    const tones = {
      connecting: "neutral",
      open: isFailing ? "warn" : "good",
      reconnecting: "warn",
      closed: "bad",
    };
    element.className = tones[status];
    element.title = error ? explain(error) : "";
    if (element.textContent !== words.connection[shown]) element.textContent = words.connection[shown];
    document.body.classList.toggle(
      "failing",
      shown === "retrying" || (shown === "reconnecting" && (isFailing || !hasConnected)),
    );
  };
  connection.subscribe(drawStatus);
  addEventListener("offline", drawStatus);
  inbox.subscribe(({ error }) => report(inbox, error));
}
