import { AfterwordError, unavailable } from "./errors.js";

/** @typedef {string | (() => string | Promise<string>)} TokenSource */

/** The current token. Callers share one call of the source, and a client never changes its user. */
export class Tokens {
  #source;
  /** @type {Promise<string> | undefined} */
  #current;
  /** @type {string | undefined} */
  #user;
  #onUser;
  #tenantClaim;

  /**
   * @param {TokenSource} source
   * @param {(user: string) => void} [onUser] Called once, before the first token is given out.
   * @param {string} [tenantClaim]
   */
  constructor(source, onUser, tenantClaim) {
    this.#tenantClaim = tenantClaim;
    this.#onUser = onUser;
    this.#source = source;
  }

  get renewable() {
    return typeof this.#source === "function";
  }

  get() {
    return (this.#current ??= this.#fetch().catch((error) => {
      this.forget();
      throw error instanceof AfterwordError ? error : unavailable(`No token: ${error}`);
    }));
  }

  forget() {
    this.#current = undefined;
  }

  async #fetch() {
    const token = await (typeof this.#source === "function" ? this.#source() : this.#source);
    if (typeof token !== "string" || !token.trim()) {
      throw new AfterwordError({ code: "unauthorized", message: "The token must be a string." });
    }
    const user = accountOf(token, this.#tenantClaim) ?? this.#user;
    if (user && this.#user === undefined) this.#onUser?.(user);
    if ((this.#user ??= user) !== user) {
      throw new AfterwordError({ code: "forbidden", message: "The new token is another user's." });
    }
    return token.trim();
  }
}

/**
 * The same `sub` in two tenants is two users.
 * @param {string} token
 * @param {string} [tenantClaim] A name, or else a path with dots.
 */
export function accountOf(token, tenantClaim = "") {
  const all = claims(token);
  const tenant = all[tenantClaim] ?? tenantClaim.split(".").reduce((found, name) => found?.[name], all) ?? "";
  return tenant === "" ? all.sub : `${all.sub}\0${tenant}`;
}

/**
 * Read without any check: only the hub judges a token.
 * @param {string} token
 * @returns {{sub?: string, exp?: number} & Record<string, any>}
 */
export function claims(token) {
  try {
    return { ...JSON.parse(atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"))) };
  } catch {
    return {};
  }
}
