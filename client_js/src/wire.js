// Written by scripts/wire-types. Change the Python types instead.

/** @typedef {"queued" | "running" | "waiting" | "completed" | "canceled" | "timed_out" | "failed"} RunState */

/** @typedef {"user_canceled" | "disconnected" | "superseded" | "request_timeout" | "agent_error" | "worker_lost"} Cause */

/** @typedef {"running" | "ok" | "tool_timeout" | "request_timeout" | "user_canceled" | "invalid_arguments" | "connection_failed" | "upstream_error" | "tool_failed" | "deferred" | "unknown"} CallState */

/** @typedef {TextPart | ToolPart | SourcePart | DataPart | QuestionPart | FilePart | MessagePart} Part */

/** @typedef {RunAccepted | RunStarted | RunDetached | Progressed | MilestoneReached | Delta | DraftReset | PartsRevised | Previewed | DataSet | Signaled | UiStateSet | MetadataSet | SourceCited | FileAttached | Steered | ToolStarted | ToolProgressed | ToolEnded | QuestionAsked | QuestionClosed | RunAsleep | RunAwake | RunEnded | RunSeen | FeedbackGiven | DeliveryChanged} Event */

/**
 * @typedef {object} TextPart
 * @property {"text" | "reasoning"} type
 * @property {string} text
 */

/**
 * @typedef {object} ToolPart
 * @property {"tool"} type
 * @property {string} call
 */

/**
 * @typedef {object} SourcePart
 * @property {"source"} type
 * @property {string} url
 * @property {string | null} title
 */

/**
 * @typedef {object} DataPart
 * @property {"data"} type
 * @property {string} name
 */

/**
 * @typedef {object} QuestionPart
 * @property {"question"} type
 * @property {string} question
 * @property {string} prompt
 * @property {ReadonlyArray<unknown> | null} choices
 * @property {unknown} details
 * @property {"open" | "answered" | "unanswered"} state
 * @property {unknown} value
 * @property {boolean} [anyone]
 * @property {string} [author]
 * @property {boolean} [browser]
 */

/**
 * @typedef {object} FilePart
 * @property {string} file
 * @property {string} name
 * @property {string} media_type
 * @property {number} size
 * @property {"file"} type
 */

/**
 * @typedef {object} MessagePart
 * @property {"message"} type
 * @property {unknown} input
 * @property {string} [author]
 */

/**
 * @typedef {object} RunAccepted
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {string | null} message
 * @property {string} [code]
 * @property {number | null} [expected_at]
 * @property {"run.accepted"} type
 * @property {string} agent
 * @property {unknown} input
 * @property {number | null} detach_at
 * @property {number | null} deadline_at
 * @property {string | null} [parent]
 * @property {ReadonlyArray<FileEntry>} [files]
 * @property {string} [message_id]
 * @property {"markdown" | "plain"} [format]
 * @property {string} [author]
 * @property {"slack" | "email" | "schedule"} [via]
 * @property {unknown} [ui_state]
 */

/**
 * @typedef {object} RunStarted
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {string | null} message
 * @property {string} [code]
 * @property {number | null} [expected_at]
 * @property {"run.started"} type
 * @property {number} attempt
 * @property {number} [deadline_at]
 */

/**
 * @typedef {object} RunDetached
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {string | null} message
 * @property {string} [code]
 * @property {number | null} [expected_at]
 * @property {"run.detached"} type
 */

/**
 * @typedef {object} Progressed
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"progress"} type
 * @property {string} message
 * @property {number | null} [fraction]
 * @property {boolean} [auto]
 * @property {string} [code]
 * @property {number | null} [expected_at]
 */

/**
 * @typedef {object} MilestoneReached
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"milestone"} type
 * @property {string} message
 */

/**
 * @typedef {object} Delta
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"draft.delta" | "reasoning.delta"} type
 * @property {string} text
 */

/**
 * @typedef {object} DraftReset
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"draft.reset"} type
 */

/**
 * @typedef {object} PartsRevised
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"parts.revised"} type
 * @property {ReadonlyArray<Part>} parts
 */

/**
 * @typedef {object} Previewed
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"preview"} type
 * @property {string} text
 */

/**
 * @typedef {object} DataSet
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"data"} type
 * @property {string} name
 * @property {unknown} value
 */

/**
 * @typedef {object} Signaled
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"signal"} type
 * @property {string} name
 * @property {unknown} value
 */

/**
 * @typedef {object} UiStateSet
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"ui_state"} type
 * @property {unknown} value
 */

/**
 * @typedef {object} MetadataSet
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"metadata"} type
 * @property {Readonly<Record<string, unknown>>} fields
 * @property {string | null} [model]
 * @property {number} [estimated]
 */

/**
 * @typedef {object} SourceCited
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"source"} type
 * @property {string} url
 * @property {string | null} title
 */

/**
 * @typedef {object} FileAttached
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {string} file
 * @property {string} name
 * @property {string} media_type
 * @property {number} size
 * @property {"file"} type
 */

/**
 * @typedef {object} Steered
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"message"} type
 * @property {unknown} input
 * @property {string} [author]
 */

/**
 * @typedef {object} ToolStarted
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {string} call
 * @property {string} tool
 * @property {"tool.started"} type
 * @property {string | null} label
 * @property {boolean} [writes]
 * @property {unknown} [input]
 * @property {string} [parent]
 * @property {boolean} [again]
 * @property {boolean} [browser]
 */

/**
 * @typedef {object} ToolProgressed
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {string} call
 * @property {string} tool
 * @property {"tool.progress"} type
 * @property {number | null} fraction
 * @property {string | null} message
 */

/**
 * @typedef {object} ToolEnded
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {string} call
 * @property {string} tool
 * @property {"tool.ended"} type
 * @property {CallState} state
 * @property {boolean} stale
 * @property {boolean} partial
 * @property {number} elapsed
 * @property {unknown} [output]
 * @property {boolean} [fallback]
 */

/**
 * @typedef {object} QuestionAsked
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"question"} type
 * @property {string} question
 * @property {string} prompt
 * @property {ReadonlyArray<unknown> | null} choices
 * @property {unknown} [details]
 * @property {boolean} [anyone]
 * @property {boolean} [browser]
 */

/**
 * @typedef {object} QuestionClosed
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {number | null} [detach_at]
 * @property {number | null} [deadline_at]
 * @property {number | null} [expected_at]
 * @property {"question.closed"} type
 * @property {string} question
 * @property {boolean} answered
 * @property {unknown} value
 * @property {string} [author]
 */

/**
 * @typedef {object} RunAsleep
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"run.asleep"} type
 * @property {number} wakes_at
 */

/**
 * @typedef {object} RunAwake
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {number | null} [detach_at]
 * @property {number | null} [deadline_at]
 * @property {number | null} [expected_at]
 * @property {"run.awake"} type
 */

/**
 * @typedef {object} RunEnded
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"run.ended"} type
 * @property {"completed" | "canceled" | "timed_out" | "failed"} state
 * @property {Cause | null} cause
 * @property {string | null} summary
 * @property {boolean} partial
 * @property {string | null} [error]
 * @property {"operator"} [canceled_by]
 * @property {number} [forwarded]
 */

/**
 * @typedef {object} RunSeen
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"run.seen"} type
 */

/**
 * @typedef {object} FeedbackGiven
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"run.feedback"} type
 * @property {Feedback | null} feedback
 */

/**
 * @typedef {object} DeliveryChanged
 * @property {string} session
 * @property {string} run
 * @property {number} seq
 * @property {number} [at]
 * @property {"delivery"} type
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
 * @property {string | null} author
 * @property {"slack" | "email" | "schedule" | null} via
 * @property {string | null} parent
 * @property {unknown} input
 * @property {ReadonlyArray<FileEntry>} files
 * @property {string | null} message_id
 * @property {RunState} state
 * @property {Cause | null} cause
 * @property {string | null} error
 * @property {"operator" | null} canceled_by
 * @property {number} attempt
 * @property {boolean} detached
 * @property {string | null} message
 * @property {string} text
 * @property {ReadonlyArray<Part>} parts
 * @property {"markdown" | "plain"} format
 * @property {boolean} partial
 * @property {string | null} preview
 * @property {string | null} summary
 * @property {Progress | null} progress
 * @property {ReadonlyArray<Milestone>} milestones
 * @property {Readonly<Record<string, unknown>>} data
 * @property {unknown} ui_state
 * @property {Readonly<Record<string, unknown>>} metadata
 * @property {ReadonlyArray<Call>} tools
 * @property {Question | null} question
 * @property {number} forwarded
 * @property {Feedback | null} feedback
 * @property {boolean} seen
 * @property {boolean} expired
 * @property {ReadonlyArray<Delivery>} deliveries
 * @property {number} created_at
 * @property {number | null} detach_at
 * @property {number | null} deadline_at
 * @property {number | null} expected_at
 * @property {number | null} wakes_at
 * @property {number | null} ended_at
 */

/**
 * @typedef {object} FileEntry
 * @property {string} file
 * @property {string} name
 * @property {string} media_type
 * @property {number} size
 */

/**
 * @typedef {object} Feedback
 * @property {1 | -1 | null} rating
 * @property {string | null} comment
 */

/**
 * @typedef {object} Progress
 * @property {string} message
 * @property {number | null} fraction
 */

/**
 * @typedef {object} Milestone
 * @property {string} message
 * @property {number} at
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
 * @property {unknown} input
 * @property {unknown} output
 * @property {string | null} parent
 * @property {boolean} fallback
 * @property {boolean} [browser]
 */

/**
 * @typedef {object} Question
 * @property {string} question
 * @property {string} prompt
 * @property {ReadonlyArray<unknown> | null} choices
 * @property {boolean} [browser]
 * @property {unknown} [details]
 */

/**
 * @typedef {object} Delivery
 * @property {string} delivery
 * @property {"result" | "milestone" | "question"} kind
 * @property {string} channel
 * @property {"pending" | "sent" | "failed" | "unknown" | "skipped"} state
 */

export {};
