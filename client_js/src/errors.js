/** A request that was not carried out. `retry` says whether the same request may succeed later. */
export class AfterwordError extends Error {
  name = "AfterwordError";

  /** @param {{code: string, message: string, retry?: boolean, until?: number}} error */
  constructor({ code, message, retry = false, until }) {
    super(message);
    this.code = code;
    this.retry = retry;
    /** When a quota that is used up begins again. */
    this.until = until;
  }
}

/** @param {string} [message] */
export const unavailable = (message = "The hub can't be reached.") =>
  new AfterwordError({ code: "unavailable", message, retry: true });

/**
 * @param {unknown} error
 * @param {string} code
 * @returns {error is AfterwordError & {code: string}}
 */
export const hasCode = (error, code) => error instanceof AfterwordError && error.code === code;
