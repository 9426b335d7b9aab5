/**
 * @typedef {"queued" | "running" | "waiting" | "completed" | "canceled" | "timed_out" | "failed"} RunState
 * @typedef {"user_canceled" | "disconnected" | "superseded" | "request_timeout" | "agent_error"
 *   | "worker_lost"} Cause
 * @typedef {"running" | "ok" | "tool_timeout" | "request_timeout" | "user_canceled" | "invalid_arguments"
 *   | "connection_failed" | "upstream_error" | "tool_failed" | "deferred" | "unknown"} CallState
 */

/**
 * @typedef {object} Call
 * @property {string} call
 * @property {string} tool
 * @property {string | null} label
 * @property {CallState} state
 * @property {boolean} stale
 * @property {boolean} partial
 * @property {number | null} fraction
 * @property {string | null} message
 * @property {number | null} elapsed
 */

/**
 * @typedef {object} Delivery
 * @property {string} delivery
 * @property {"result" | "milestone" | "question"} kind
 * @property {string} channel
 * @property {"pending" | "sent" | "failed" | "unknown" | "skipped"} state
 */

/**
 * @typedef {object} Run
 * @property {string} id
 * @property {string} session
 * @property {string} agent
 * @property {unknown} input
 * @property {RunState} state
 * @property {Cause | null} cause
 * @property {number} attempt
 * @property {boolean} detached
 * @property {string | null} message
 * @property {string} text
 * @property {boolean} partial
 * @property {string | null} preview
 * @property {string | null} summary
 * @property {{message: string, fraction: number | null} | null} progress
 * @property {readonly {message: string, at: number}[]} milestones
 * @property {Readonly<Record<string, unknown>>} data
 * @property {readonly Call[]} tools
 * @property {{question: string, prompt: string, choices: readonly unknown[] | null} | null} question
 * @property {boolean} seen
 * @property {boolean} expired
 * @property {readonly Delivery[]} deliveries
 * @property {number} created_at
 * @property {number | null} detach_at
 * @property {number | null} deadline_at
 * @property {number | null} ended_at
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
