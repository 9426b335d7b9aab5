import { isSame } from "./actions.js";
import { AfterwordError, unavailable } from "./errors.js";

/** @typedef {string | (() => string | Promise<string>)} TokenSource */

/** The current token. Callers share one call of the source, and a client never changes its user. */
export class Tokens {
  #source;
  /** @type {Promise<string> | undefined} */
  #current;
  /** The first token that can be read, which says who the user is. */
  #first = "";
  /** @type {string | undefined} The hub's `TENANT_CLAIM`, once it has been reached. */
  #tenantClaim;
  #onUser;

  /**
   * @param {TokenSource} source
   * @param {(token: string) => void} onUser Called with the first token before that is given out, and once its tenant is known.
   */
  constructor(source, onUser) {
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
    if (!this.#first && claims(token).sub) this.#onUser((this.#first = token));
    this.#check(token);
    return token.trim();
  }

  /**
   * @param {string} token The one that the hub has taken.
   * @param {string} [tenantClaim]
   */
  learn(token, tenantClaim = "") {
    if (this.#tenantClaim !== undefined) return;
    this.#tenantClaim = tenantClaim;
    this.#check(token);
    this.#onUser(this.#first);
  }

  /**
   * Until the hub has named the tenant's claim, any claim but the times may be that one.
   * @param {string} token
   */
  isOfTenant(token) {
    const claim = this.#tenantClaim;
    return claim === undefined
      ? isSame({ ...claims(token), exp: 0, iat: 0 }, { ...claims(this.#first), exp: 0, iat: 0 })
      : tenantOf(token, claim) === tenantOf(this.#first, claim);
  }

  /** @param {string} token */
  #check(token) {
    const { sub } = claims(token);
    if (sub && (sub !== claims(this.#first).sub || (this.#tenantClaim && !this.isOfTenant(token)))) {
      throw new AfterwordError({ code: "forbidden", message: "The new token is another user's." });
    }
  }
}

/**
 * The same `sub` in two tenants is two users.
 * @param {string} token
 * @param {string} [tenantClaim]
 */
export function accountOf(token, tenantClaim = "") {
  const tenant = tenantOf(token, tenantClaim);
  return tenant === "" ? claims(token).sub : `${claims(token).sub}\0${tenant}`;
}

/**
 * @param {string} token
 * @param {string} tenantClaim A name, or else a path with dots.
 */
const tenantOf = (token, tenantClaim) =>
  claims(token)[tenantClaim] ??
  tenantClaim.split(".").reduce((found, name) => found?.[name], claims(token)) ??
  "";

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
