--#use log
-- How far a session's log goes beyond its stored runs. The caller reads the entries itself, as passing them
-- through Lua costs several times as much; `store_fold` finds out if they have changed meanwhile.
-- args: user, session
local key = session_key(args.user, args.session)
local session = load_hash(key)
return reply {
  epoch = epoch_of(key), revision = tonumber(session.revision) or 0,
  folded = tonumber(session.folded) or 0, seq = last_seq(key),
}
