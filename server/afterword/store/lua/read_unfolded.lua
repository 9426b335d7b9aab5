--#use log
-- The start of what a session's log holds beyond its stored runs.
-- args: user, session, max_bytes
local key = session_key(args.user, args.session)
local session = load_hash(key)
local frames, seq = read_frames(key, tonumber(session.folded) or 0, last_seq(key), args.max_bytes)
return reply { epoch = epoch_of(key), revision = tonumber(session.revision) or 0, seq = seq, frames = frames }
