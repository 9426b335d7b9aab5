/** A request that was not carried out. `retry` says whether the same request may succeed later. */
export class AfterwordError extends Error {
  name = "AfterwordError";

  /** @param {{code: string, message: string, retry?: boolean}} error */
  constructor({ code, message, retry = false }) {
    super(message);
    this.code = code;
    this.retry = retry;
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
