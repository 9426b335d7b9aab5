/**
 * @typedef {import("./wire.js").Run} Run
 * @typedef {import("./wire.js").RunState} RunState
 * @typedef {import("./wire.js").Cause} Cause
 * @typedef {import("./wire.js").Call} Call
 * @typedef {import("./wire.js").CallState} CallState
 * @typedef {import("./wire.js").Delivery} Delivery
 * @typedef {import("./wire.js").Part} Part
 * @typedef {import("./wire.js").FileEntry} FileEntry
 * @typedef {import("./wire.js").Event} Event
 */

/**
 * One object on the wire. Its fields depend on its `type` or `op`.
 * @typedef {Record<string, any>} Frame
 */

/**
 * What `@msgpack/msgpack` exports.
 * @typedef {object} Codec
 * @property {(value: unknown) => Uint8Array} encode
 * @property {(bytes: Uint8Array) => unknown} decode
 */

/**
 * All that the client takes from its surroundings.
 * @typedef {object} Platform
 * @property {(new (url: string, protocol: string) => any) | undefined} WebSocket
 * @property {typeof fetch} fetch
 * @property {(action: () => void, seconds: number) => () => void} after Returns how to cancel it.
 * @property {() => number} now Unix seconds.
 * @property {() => number} random
 * @property {(action: () => void) => () => void} onWake For when the network changes or the tab returns.
 */

/**
 * One attempt to be connected, over either transport. Once closed, it passes nothing more on.
 * @typedef {object} Link
 * @property {number} [code] The close code of a socket.
 * @property {Promise<void>} [ended] Only a socket has it.
 * @property {"websocket" | "sse"} transport
 * @property {(op: string, fields?: Frame) => Promise<Frame>} request
 * @property {() => void} probe Finds out soon whether the link still works.
 * @property {() => void} close
 */

/**
 * @typedef {object} LinkListener
 * @property {(frame: Frame) => void} onFrame
 * @property {(link: Link, code: number) => void} onLost
 */

export {};
