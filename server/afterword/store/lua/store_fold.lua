--#use ending
-- Stores folded runs, and trims the part of the log that is both folded and old. Changes nothing if the
-- session was folded, erased or rolled back since `read_unfolded`.
-- args: user, session, epoch, revision, seq, objects (run id to JSON), expire (a run id)
local key = session_key(args.user, args.session)
local session = load_hash(key)
if not session.generation or epoch_of(key) ~= args.epoch or (tonumber(session.revision) or 0) ~= args.revision then
  return reply { stored = false }
end

-- Deleting comes first: that lets the step through on a full Redis, where it frees more than it adds.
call('ZREM', base .. 'chores', 'fold:' .. args.user .. ':' .. args.session)
for id, json in pairs(args.objects) do call('SET', run_key(id) .. ':object', json) end
call('HSET', key, 'folded', args.seq, 'revision', args.revision + 1)

-- Entries carry no time. `mark` is a seq that had been reached by `marked_at`, so all up to it is that old.
local seq, trimmed = last_seq(key), tonumber(session.trimmed) or 0
local trim_to = trimmed
if not session.mark or now - session.marked_at >= config.log_retention then
  trim_to = math.max(trim_to, tonumber(session.mark) or 0)
  call('HSET', key, 'mark', args.seq, 'marked_at', now)
end

local expiring = args.expire and load_run(args.expire)
if expiring then
  forget_work(expiring)
  update(expiring, { expired = 1, submit_key = false, digest = false, on_end = false })
  trim_to = math.max(trim_to, math.min(args.seq, tonumber(expiring.last_seq)))
end

if trim_to > trimmed then
  call('XTRIM', key .. ':log', 'MINID', '0-' .. (trim_to + 1))
  call('HSET', key, 'trimmed', trim_to)
end
-- `append` lets the stream number the events, so it must exist while any run is live.
if trim_to == seq and call('EXISTS', key .. ':live') == 0 then
  call('DEL', key .. ':log')
  call('HDEL', key, 'mark', 'marked_at')
else
  schedule_fold(args.user, args.session, seq - args.seq > 1000 and now or now + fold_period())
end
return reply { stored = true }
