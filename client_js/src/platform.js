/** @import {Platform} from "./types.js" */

const LONGEST_TIMER = 2 ** 31 - 1;
const WAKE_EVENTS = ["online", "offline", "visibilitychange", "resume", "pageshow"];

/** @returns {Platform} */
export const defaultPlatform = () => ({
  WebSocket: globalThis.WebSocket,
  fetch: (url, init) => fetch(url, init),
  now: () => Date.now() / 1000,
  random: Math.random,
  after(action, seconds) {
    const timer = setTimeout(action, Math.min(seconds * 1000, LONGEST_TIMER));
    return () => clearTimeout(timer);
  },
  onWake(action) {
    const listening = new AbortController();
    const options = { capture: true, signal: listening.signal };
    for (const type of WAKE_EVENTS) {
      globalThis.addEventListener?.(type, () => globalThis.document?.hidden || action(), options);
    }
    return () => listening.abort();
  },
});

/**
 * Seconds to wait after this many failures in a row: up to 0.5 at first and 15 at most, at random.
 * @param {Platform} platform
 * @param {number} failures
 */
export const backoff = (platform, failures) =>
  Math.min(15, 0.5 * 2 ** failures) * (0.2 + 0.8 * platform.random());
