export { Client, connect } from "./client.js";
export { AfterwordError } from "./errors.js";
export { fold } from "./fold.js";

/**
 * @typedef {import("./actions.js").Action} Action
 * @typedef {import("./client.js").Options} Options
 * @typedef {import("./client.js").SessionChange} SessionChange
 * @typedef {import("./client.js").SessionEntry} SessionEntry
 * @typedef {import("./client.js").SessionList} SessionList
 * @typedef {import("./connection.js").ConnectionState} ConnectionState
 * @typedef {import("./inbox.js").Inbox} Inbox
 * @typedef {import("./inbox.js").InboxItem} InboxItem
 * @typedef {import("./inbox.js").InboxState} InboxState
 * @typedef {import("./inbox.js").Notice} Notice
 * @typedef {import("./inbox.js").WaitingQuestion} WaitingQuestion
 * @typedef {import("./push.js").PushState} PushState
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./session.js").SessionState} SessionState
 * @typedef {import("./session.js").Signal} Signal
 * @typedef {import("./session.js").SubmitOptions} SubmitOptions
 * @typedef {import("./types.js").Call} Call
 * @typedef {import("./types.js").FileEntry} FileEntry
 * @typedef {import("./types.js").Part} Part
 * @typedef {import("./types.js").Run} Run
 */
