--#use run
-- Takes a partition's due folds and expiries. Each comes due again if the taker doesn't finish it.
-- args: limit
local chores = {}
local due = call('ZRANGE', base .. 'chores', '-inf', now, 'BYSCORE', 'LIMIT', 0, args.limit)
for _, member in ipairs(due) do
  local user, session = member:match('^fold:([^:]+):([^:]+)$')
  local run = not user and load_run(member:match('^expire:(.+)$') or '')
  if run then user, session = run.user, run.session end
  if user then
    call('ZADD', base .. 'chores', 'XX', now + 10, member)
    chores[#chores + 1] = { user = user, session = session, expire = run and run.id or nil }
  else
    call('ZREM', base .. 'chores', member)
  end
end
return reply { chores = chores, more = #due == args.limit }
