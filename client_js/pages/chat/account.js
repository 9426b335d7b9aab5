/**
 * Who is signed in. Whenever that changes, the page is emptied and loaded again, in every tab, so that nothing
 * of one user's is left on the screen or in memory for the next.
 */
/** @import {Client} from "../../src/index.js" */
// Signing out turns push off, and must not depend on a download.
import "../../src/push.js";
import { AfterwordError } from "../../src/index.js";
import { accountOf } from "../../src/tokens.js";
import { attempt, byId } from "../dom.js";
import { addressOf, readAddress } from "./address.js";
import { isDev, tenantClaim, tokenUrl } from "./setup.js";
import { explain, LANGUAGE_KEY, words } from "./words.js";

const TOKEN_KEY = "afterword.token";
const USER_KEY = "afterword.user";
const SIGNED_OUT_KEY = "afterword.signedOut";
/** Set from "Sign out" until the application has said how its own session ends. */
const LOGOUT_OWED_KEY = "afterword.logoutOwed";
const PROBLEM_KEY = "afterword.problem";
const SIGN_OUT_PATIENCE = 2000;
const TOKEN_PATIENCE = 30_000;
const LOGOUT_RETRY = 2000;

/** @type {string | undefined} */
let user;
/** @type {string | undefined} */
let account;
/** @type {string | undefined} Where the application ends its own session. */
let logout;
let isLeaving = false;
/** @type {() => void} */
let becomeKnown;
const known = new Promise((resolve) => (becomeKnown = () => resolve(undefined)));

/**
 * Where tokens come from: AFTERWORD_TOKEN_URL, or else one that was pasted or came as `#token=…`. Without
 * one, this asks the user to sign in.
 */
export function signIn() {
  const linked = linkedToken();
  addEventListener("hashchange", () => linkedToken() && leave(() => location.reload()));
  if (linked) history.replaceState(null, "", location.pathname + location.search);
  if (linked && !tokenUrl) localStorage.setItem(TOKEN_KEY, linked);
  const problem = sessionStorage.getItem(PROBLEM_KEY);
  sessionStorage.removeItem(PROBLEM_KEY);
  byId("caught-mail").hidden = !isDev;
  // Back and Forward bring a page back as it was left, whoever has signed in or out since.
  addEventListener("pagehide", () => (document.body.hidden = true));
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  if (tokenUrl && localStorage.getItem(LOGOUT_OWED_KEY)) return void finishSigningOut();
  const token = localStorage.getItem(TOKEN_KEY);
  if (problem === null && tokenUrl && !localStorage.getItem(SIGNED_OUT_KEY)) return fetchToken;
  if (problem === null && !tokenUrl && token) return adopt(token);
  askToSignIn(problem ?? "");
}

const linkedToken = () => new URLSearchParams(location.hash.slice(1)).get("token");

/** @param {Client} client */
export function watchAccount(client) {
  const restart = (/** @type {() => void} */ navigate) => {
    if (isLeaving) return;
    leave(navigate);
    client.close();
  };
  addEventListener("storage", ({ key, newValue }) => {
    // Under `afterword dev`, each tab may be another user's.
    const isAnother = key === USER_KEY && newValue && newValue !== account && !isDev;
    if (key === null || (key === SIGNED_OUT_KEY && newValue) || isAnother) {
      restart(() => location.replace(location.pathname));
    }
  });

  let hasConnected = false;
  client.connection.subscribe(({ status, error }) => {
    if (isLeaving) return;
    if (status === "open" && !hasConnected) {
      hasConnected = true;
      localStorage.removeItem(SIGNED_OUT_KEY);
      localStorage.setItem(USER_KEY, currentAccount());
    }
    if (status !== "closed") return;
    const problem = error ? explain(error) : "";
    // Whoever pastes tokens also makes them, and needs the hub's own reason.
    if (!hasConnected) return askToSignIn(problem, tokenUrl ? "" : error?.message);
    sessionStorage.setItem(PROBLEM_KEY, problem);
    restart(() => location.reload());
  });

  byId("sign-out").onclick = () =>
    attempt(async () => {
      document.body.hidden = true;
      // At once, since the tab may be closed during the wait.
      localStorage.removeItem(TOKEN_KEY);
      if (tokenUrl) localStorage.setItem(LOGOUT_OWED_KEY, "true");
      let isOwed = Boolean(tokenUrl);
      // The next user of this browser must not get this one's notifications. A server that is away can't hold it up.
      await Promise.race([
        Promise.allSettled([client.disablePush(), isOwed && askApplication().then(() => (isOwed = false))]),
        pause(SIGN_OUT_PATIENCE),
      ]);
      restart(() => {
        forgetUser(isOwed);
        location.replace(logout ?? location.pathname);
      });
    });
}

/** While the application's session may be open, "Sign in" would open the last user's conversations. */
async function finishSigningOut() {
  forgetUser(true);
  askToSignIn(words.logoutOwed);
  byId("sign-in-button", HTMLButtonElement).disabled = true;
  while (!(await askApplication().catch(() => false))) await pause(LOGOUT_RETRY);
  // Another tab may have got there first.
  const next = localStorage.getItem(LOGOUT_OWED_KEY) && logout;
  localStorage.removeItem(LOGOUT_OWED_KEY);
  leave(() => (next ? location.replace(next) : location.reload()));
}

/** @param {boolean} isLogoutOwed */
function forgetUser(isLogoutOwed) {
  const kept = [LANGUAGE_KEY, SIGNED_OUT_KEY, isLogoutOwed && LOGOUT_OWED_KEY];
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith("afterword.") && !kept.includes(key)) localStorage.removeItem(key);
  }
  localStorage.setItem(SIGNED_OUT_KEY, "true");
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((end) => setTimeout(end, milliseconds));

/** Empty until there is a token. */
export const currentUser = () => user ?? "";

/** The user with their tenant, for what is stored. */
export const currentAccount = () => account ?? "";

/** @param {() => void} action Called once `currentUser` has its answer. */
export const onceKnown = (action) => void known.then(action);

/** @param {() => void} navigate */
function leave(navigate) {
  isLeaving = document.body.hidden = true;
  document.title = "";
  navigate();
}

/** Shows whose token it is. Only the hub judges it. @param {string} token */
function adopt(token) {
  const { sub, name, email } = claimsOf(token);
  user ??= sub;
  account ??= accountOf(token, tenantClaim);
  becomeKnown();
  const shown = [name, email, sub].find((claim) => claim && typeof claim === "string") ?? "";
  if (sub === user) byId("user").title = byId("user").textContent = shown;
  return token;
}

/** @param {string} token */
function claimsOf(token) {
  try {
    const bytes = atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"));
    return { ...JSON.parse(new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)))) };
  } catch {
    return {};
  }
}

/** Throws unless the application says whether someone is signed in. */
async function askApplication() {
  const { run, user: wanted } = readAddress();
  // A notification's link names no user, so `afterword dev` signs in whoever owns its run.
  const body = isDev ? JSON.stringify((user ?? wanted) ? { user: user ?? wanted } : { run }) : undefined;
  const signal = AbortSignal.timeout(TOKEN_PATIENCE);
  const response = await fetch(tokenUrl, { method: "POST", credentials: "include", body, signal });
  const message = `${tokenUrl}: HTTP ${response.status}`;
  if (response.ok) {
    const reply = await response.json();
    logout = asLink(reply.logout);
    return { reply };
  }
  if (response.status !== 401 && response.status !== 403) throw new Error(message);
  const refusal = new AfterwordError({ code: "unauthorized", message });
  return { reply: await response.json().catch(() => ({})), refusal };
}

async function fetchToken() {
  const { reply, refusal } = await askApplication();
  if (refusal) {
    const login = asLink(reply.login);
    if (login) leave(() => location.assign(login.replace("{next}", encodeURIComponent(location.href))));
    throw refusal;
  }
  const { session, run, user: wanted } = readAddress();
  if (isDev && !wanted && reply.user !== "demo") {
    history.replaceState(null, "", addressOf(session, run, reply.user));
  }
  return adopt(reply.token);
}

/** @param {unknown} value */
const asLink = (value) => (typeof value === "string" && /^(https?:\/)?\//.test(value) ? value : undefined);

/** The address stays as it is, so that signing in leads to the conversation that was asked for. */
function askToSignIn(/** @type {string} */ problem, detail = "") {
  const token = byId("token", HTMLInputElement);
  token.hidden = token.disabled = Boolean(tokenUrl);
  const elsewhere = localStorage.getItem(SIGNED_OUT_KEY) ? words.signedOut : words.signInElsewhere;
  byId("sign-in-help").textContent = tokenUrl ? elsewhere : words.pasteToken;
  byId("sign-in-problem").textContent = problem;
  byId("sign-in-detail").textContent = detail;
  byId("sign-in-form").onsubmit = (event) => {
    event.preventDefault();
    localStorage.removeItem(SIGNED_OUT_KEY);
    if (!tokenUrl) localStorage.setItem(TOKEN_KEY, token.value.trim());
    location.reload();
  };
  byId("user").textContent = "";
  document.body.classList.add("signed-out");
  byId("sign-in", HTMLDialogElement).showModal();
}
