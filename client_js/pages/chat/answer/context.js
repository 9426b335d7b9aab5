/** @import {Client, Run, Session, SessionState} from "../../../src/index.js" */
/** @import {Sender} from "../sender.js" */

/** @typedef {SessionState["actions"][number]} Action */

/**
 * What the pieces of an answer can do.
 * @typedef {object} Context
 * @property {Client} client
 * @property {Session} session
 * @property {Sender} sender
 * @property {(run: Run) => void} select Shows that version.
 */

export {};
