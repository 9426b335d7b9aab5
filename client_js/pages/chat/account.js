import { AfterwordError } from "../../src/index.js";
import { byId } from "../dom.js";
import { readAddress } from "./address.js";
import { words } from "./words.js";

const TOKEN_KEY = "afterword.token";
const tokenUrl = document.querySelector("meta[name=token-url]")?.getAttribute("content");
const isDev = tokenUrl === "/dev/token";

/** Where tokens come from: AFTERWORD_TOKEN_URL, or else one that was pasted or came as `#token=…`. */
export function tokenSource() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("token");
  if (linked) history.replaceState(null, "", location.pathname + location.search);
  byId("caught-mail").hidden = !isDev;
  if (tokenUrl) return () => fetchToken(tokenUrl);

  if (linked) localStorage.setItem(TOKEN_KEY, linked);
  const token = localStorage.getItem(TOKEN_KEY);
  byId("sign-out").hidden = !token;
  byId("sign-out").onclick = () => {
    localStorage.removeItem(TOKEN_KEY);
    sessionStorage.clear();
    location.assign(location.pathname);
  };
  return token;
}

/** @param {string} url */
async function fetchToken(url) {
  const { user } = readAddress();
  const body = isDev && user ? JSON.stringify({ user }) : undefined;
  const response = await fetch(url, { method: "POST", credentials: "include", body });
  if (response.ok) return (await response.json()).token;
  const message = `${url}: HTTP ${response.status}`;
  if (response.status !== 401 && response.status !== 403) throw new Error(message);
  const { login } = await response.json().catch(() => ({}));
  if (typeof login === "string" && /^(https?:\/)?\//.test(login)) {
    location.assign(login.replace("{next}", encodeURIComponent(location.href)));
  }
  throw new AfterwordError({ code: "unauthorized", message });
}

/** The address stays as it is, so that signing in leads to the conversation that was asked for. */
export function askToSignIn(problem = "") {
  const token = byId("token", HTMLInputElement);
  token.hidden = token.disabled = Boolean(tokenUrl);
  byId("sign-in-help").textContent = tokenUrl ? words.signInElsewhere : words.pasteToken;
  byId("sign-in-problem").textContent = problem;
  byId("sign-in-form").onsubmit = (event) => {
    event.preventDefault();
    if (!tokenUrl) localStorage.setItem(TOKEN_KEY, token.value.trim());
    location.reload();
  };
  byId("sign-in", HTMLDialogElement).showModal();
}
